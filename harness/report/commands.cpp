#include "harness/report/commands.hpp"

#include "flags/places.hpp"
#include "harness/report/results.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {

std::string command_line(const std::vector<std::string>& arguments) {
  std::string line = "cubisect";
  for (const std::string& argument : arguments) {
    line += " " + shell_word(argument);
  }
  return line;
}

std::string compare_command(const std::string& base, const std::string& head, const std::string& metric,
                            const std::vector<std::string>& options) {
  const std::string name = metric_name(metric);
  std::vector<std::string> arguments{"compare", short_hash(base), short_hash(head)};
  if (!metric.empty()) {
    arguments.insert(arguments.end(), {name == metric ? "--metric" : "--kernel", name});
  }
  arguments.insert(arguments.end(), options.begin(), options.end());
  return command_line(arguments);
}

}  // namespace cubisect::report
