#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "flags/step.hpp"
#include "harness/process/log_needs.hpp"

namespace cubisect::process {

[[nodiscard]] flags::Variables current_environment();

struct ProcessSpec {
  std::vector<std::string> command;  ///< Looked up in the PATH of `environment`, from `cwd`. No shell sees it.
  std::filesystem::path cwd = ".";
  flags::Variables environment = current_environment();
  std::filesystem::path input = "/dev/null";  ///< Empty: our own standard input.
  std::filesystem::path output;  ///< Standard output and error are appended here. Empty: our standard error.
  std::optional<double> timeout_seconds;
  std::string hanging;  ///< What to call it if the timeout strikes, where that is cubisect's choice and not the user's.
  bool tidies_up = false;  ///< Runs to its end even after a signal has asked us to stop.
  LogNeeds log_needs;      ///< Of a large `output`, only its start, its end and these are kept.
};

enum class Ending { exited, signalled, timed_out, not_started };

struct Outcome {
  Ending ending = Ending::not_started;
  int code = 0;  ///< The exit status or the signal.
  std::chrono::nanoseconds wall{};
  std::chrono::nanoseconds cpu{};
  long max_rss_bytes = 0;
  std::string description;  ///< Follows the program's name: "exited with status 2", "timed out after 5 s".
  bool log_shortened = false;

  [[nodiscard]] bool succeeded() const { return ending == Ending::exited && code == 0; }
};

/// Runs a command to its end. Nothing that it started outlives it, nor outlives us, however we end.
/// Throws Interrupted if we get a signal meanwhile.
[[nodiscard]] Outcome run(const ProcessSpec& request);

struct Captured {
  Outcome outcome;
  std::string output;
};

/// For commands that print little: runs one, and returns its standard output and error in place of `request.output`.
[[nodiscard]] Captured capture(ProcessSpec request);

/// The last lines of a log, however large it is, without secrets and colours.
[[nodiscard]] std::string log_tail(const std::filesystem::path& log, int lines = 30);

/// Makes SIGINT, SIGTERM and SIGHUP end the running commands first, and then us with 128 plus their number.
void handle_signals();

/// While one lives, those signals do not end us at once: `run` and `pause` throw Interrupted, so that we can tidy up.
class SignalsDeferred {
 public:
  SignalsDeferred();
  SignalsDeferred(const SignalsDeferred&) = delete;
  SignalsDeferred& operator=(const SignalsDeferred&) = delete;
  ~SignalsDeferred();
};

/// Sleeps. Throws Interrupted if a deferred signal has come, or comes meanwhile.
void pause(std::chrono::milliseconds time);

[[nodiscard]] std::string host_name();

}  // namespace cubisect::process
