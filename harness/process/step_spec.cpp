#include "harness/process/step_spec.hpp"

namespace cubisect::process {

ProcessSpec step_spec(const flags::Step& step, flags::Variables environment, const std::filesystem::path& log,
                      const flags::Arguments& prefix) {
  for (const auto& [name, value] : step.env) {
    environment[name] = value;
  }
  ProcessSpec request{.command = step.wrapper,
                      .cwd = step.cwd,
                      .environment = std::move(environment),
                      .input = step.stdin_file.empty() ? "/dev/null" : step.stdin_file,
                      .output = log,
                      .timeout_seconds = step.timeout};
  request.command.insert(request.command.end(), prefix.begin(), prefix.end());
  request.command.insert(request.command.end(), step.command.begin(), step.command.end());
  return request;
}

ProcessSpec unmeasured_spec(const flags::Step& step, flags::Variables environment, const std::filesystem::path& log) {
  environment.erase("CUDA_INJECTION64_PATH");
  environment.erase("NVTX_INJECTION64_PATH");
  environment["PWD"] = step.cwd;  // A Makefile's $(PWD) is this variable.
  return step_spec(step, std::move(environment), log);
}

}  // namespace cubisect::process
