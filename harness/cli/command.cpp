#include "harness/cli/command.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/report/text.hpp"

namespace cubisect::cli {

std::vector<std::unique_ptr<Command>>& commands() {
  static std::vector<std::unique_ptr<Command>> all;
  return all;
}

void print(const std::string& result) {
  if (std::fwrite(result.data(), 1, result.size(), stdout) != result.size() || std::fflush(stdout) != 0) {
    throw Error(std::string("cannot write the result to standard output: ") + std::strerror(errno),
                "free some space, or send it elsewhere");
  }
}

void tell(const std::string& message) {
  std::fputs((report::terminal_text(without_secrets(message)) + "\n").c_str(), stderr);
}

}  // namespace cubisect::cli
