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

namespace {

std::string watching(std::vector<std::string> arguments, const std::string& metric,
                     const std::vector<std::string>& options) {
  const std::string name = metric_name(metric);
  if (!metric.empty()) {
    arguments.insert(arguments.end(), {name == metric ? "--metric" : "--kernel", name});
  }
  arguments.insert(arguments.end(), options.begin(), options.end());
  return command_line(arguments);
}

}  // namespace

std::string compare_command(const std::string& base, const std::string& head, const std::string& metric,
                            const std::vector<std::string>& options) {
  return watching({"compare", short_hash(base), short_hash(head)}, metric, options);
}

std::string values_command(const ValueStep& step, const std::string& commit, const std::string& metric,
                           const std::vector<std::string>& options) {
  std::vector<std::string> arguments{"bisect", "--over", step.name + "=" + step.previous + "," + step.value};
  if (!commit.empty()) {
    arguments.push_back(short_hash(commit));
  }
  return watching(std::move(arguments), metric, options);
}

}  // namespace cubisect::report
