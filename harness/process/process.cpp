#include "harness/process/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>

#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/terminal.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/process/guard/protocol.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/log_keeper.hpp"
#include "harness/process/running.hpp"

namespace cubisect::process {
namespace {

std::atomic<int> deferrals{0};
std::atomic<int> received_signal{0};
int signal_event = -1;

void on_signal(int number) {
  // Between commands there is nothing to tidy: every write is a transaction, or has its stamp written last.
  if (deferrals == 0) {
    _exit(128 + number);
  }
  received_signal = number;
  eventfd_write(signal_event, 1);
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn_guard(const ProcessSpec& request, Descriptor channel) {
  std::vector<std::string> arguments{library_dir() / "cubisect-guard", request.cwd, request.input, request.output};
  arguments.insert(arguments.end(), request.command.begin(), request.command.end());
  std::vector<std::string> variables;
  variables.reserve(request.environment.size());
  for (const auto& [name, value] : request.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel.get(), guard::channel);
  // A group of its own, so that a SIGKILL sent to ours leaves the guard alive to clean up.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments[0].c_str(), &actions, &attributes, c_strings(arguments).data(),
                                c_strings(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw site_error(fmt::format("cannot start {}: {}", arguments[0], std::strerror(error)),
                     "keep cubisect's bin/ and lib/ folders together, or install it again");
  }
  return pid;
}

/// Until the guard answers or a signal comes, unless the command must be cut short.
Cut wait_for_answer(int channel, const ProcessSpec& request, LogKeeper& log) {
  const std::optional<double>& timeout_seconds = request.timeout_seconds;
  const auto begin = std::chrono::steady_clock::now();
  for (;;) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - begin;
    const double left = timeout_seconds ? *timeout_seconds - spent.count() : 3600;
    if (left <= 0) {
      return Cut::timed_out;
    }
    const LogKeeper::LogState state = log.tend();
    if (state == LogKeeper::LogState::flooded) {
      return Cut::flooded;
    }
    const int wait_ms = state == LogKeeper::LogState::behind ? 0 : static_cast<int>(std::min(left, 0.1) * 1000) + 1;
    std::array<pollfd, 2> events{
        {{.fd = channel, .events = POLLIN}, {.fd = request.tidies_up ? -1 : signal_event, .events = POLLIN}}};
    if (poll(events.data(), events.size(), wait_ms) > 0) {
      return Cut::none;
    }
  }
}

std::string describe_fault(const ProcessSpec& request, const guard::GuardReport& report) {
  const char* cause = std::strerror(report.error);
  switch (report.fault) {
    case guard::StartFault::input:
      return fmt::format("could not read its standard input {}: {}", request.input.string(), cause);
    case guard::StartFault::output:
      throw site_error(fmt::format("cannot write the log {}: {}", request.output.string(), cause),
                       "free some space there, or choose another --work-dir");
    case guard::StartFault::cwd:
      return fmt::format("could not enter its working folder {}: {}", request.cwd.string(), cause);
    default:
      return fmt::format("could not start {}: {}", request.command.front(), cause);
  }
}

Outcome outcome_of(const ProcessSpec& request, const guard::GuardReport& report, Cut cut) {
  Outcome outcome{.wall = std::chrono::nanoseconds(report.wall_ns),
                  .cpu = std::chrono::nanoseconds(report.cpu_ns),
                  .max_rss_bytes = report.max_rss_bytes};
  if (report.fault != guard::StartFault::none) {
    outcome.description = describe_fault(request, report);
  } else if (cut == Cut::flooded) {
    outcome.ending = Ending::signalled;
    outcome.code = SIGTERM;
    outcome.description = LogKeeper::flood_description();
  } else if (cut == Cut::timed_out) {
    if (!request.hanging.empty()) {
      throw site_error(fmt::format("{} was ended after {:g} s, far longer than it is known to take", request.hanging,
                                   request.timeout_seconds.value_or(0)),
                       "nothing is held against the commit; give the step a `timeout` of its own, after which it "
                       "counts as failed, or raise --max-time");
    }
    outcome.ending = Ending::timed_out;
    outcome.description = fmt::format("timed out after {:g} s", request.timeout_seconds.value_or(0));
  } else if (WIFEXITED(report.wait_status)) {
    outcome.ending = Ending::exited;
    outcome.code = WEXITSTATUS(report.wait_status);
    outcome.description = fmt::format("exited with status {}", outcome.code);
  } else {
    outcome.ending = Ending::signalled;
    outcome.code = WTERMSIG(report.wait_status);
    outcome.description = fmt::format("was ended by signal {} ({})", outcome.code, strsignal(outcome.code));
  }
  return outcome;
}

std::string last_bytes(const std::filesystem::path& path, std::streamoff limit) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) {
    return {};
  }
  file.seekg(-std::min<std::streamoff>(file.tellg(), limit), std::ios::end);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

flags::Variables current_environment() {
  flags::Variables environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '=')) {
      environment.emplace(std::string(*entry, equals - *entry), equals + 1);
    }
  }
  return environment;
}

Running::Running(ProcessSpec request) : request_(std::move(request)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw site_error(fmt::format("cannot start a process: {}", std::strerror(errno)), "raise `ulimit -n`");
  }
  channel_ = Descriptor(ends[0]);
  guard_ = spawn_guard(request_, Descriptor(ends[1]));
}

Running::~Running() {
  if (guard_ != 0) {
    shutdown(channel_.get(), SHUT_WR);
    waitpid(guard_, nullptr, 0);
  }
}

bool Running::ended() const {
  pollfd event{.fd = channel_.get(), .events = POLLIN};
  return poll(&event, 1, 0) > 0;
}

Outcome Running::finish(Cut cut) {
  guard::GuardReport report;
  shutdown(channel_.get(), SHUT_WR);
  const bool answered =
      recv(channel_.get(), &report, sizeof report, MSG_WAITALL) == static_cast<ssize_t>(sizeof report);
  waitpid(std::exchange(guard_, 0), nullptr, 0);
  if (received_signal != 0 && !request_.tidies_up) {
    throw Interrupted(received_signal);
  }
  if (!answered) {
    throw site_error(fmt::format("the process that watched {} was killed", request_.command.front()),
                     "check that the machine has memory to spare, and run the same command again");
  }
  return outcome_of(request_, report, cut);
}

Outcome run(const ProcessSpec& request) {
  if (request.command.empty()) {
    return {.description = "has an empty command"};
  }
  learn_secrets(request.environment);
  LogKeeper log(request.output, request.log_needs);
  Outcome outcome;
  {
    const SignalsDeferred deferred;
    Running running(request);
    outcome = running.finish(wait_for_answer(running.descriptor(), request, log));
  }
  // One that came just now found us deferring, and would be lost.
  if (received_signal != 0 && !request.tidies_up) {
    throw Interrupted(received_signal);
  }
  outcome.log_shortened = log.finish(outcome.succeeded());
  return outcome;
}

Captured capture(ProcessSpec request) {
  const Descriptor memory(memfd_create("output", MFD_CLOEXEC));
  request.output = fmt::format("/proc/{}/fd/{}", getpid(), memory.get());
  Outcome outcome = run(request);
  return {.outcome = std::move(outcome), .output = last_bytes(request.output, 16 << 20)};
}

std::string log_tail(const std::filesystem::path& log, int lines) {
  std::string text = without_secrets(last_bytes(log, 9 << 10));
  // Cut only now, since the end of a secret is not known for one.
  text.erase(0, text.size() - std::min<std::size_t>(text.size(), 8 << 10));
  text = without_escapes(text);
  text.erase(text.find_last_not_of("\r\n") + 1);
  for (std::size_t n = text.size(); n > 0; --n) {
    if (text[n - 1] == '\n' && --lines == 0) {
      return text.substr(n);
    }
  }
  return text;
}

void handle_signals() {
  // A write past `ulimit -f` then fails like one to a full disk. Our commands do not inherit a handler.
  std::signal(SIGXFSZ, [](int) {});
  signal_event = eventfd(0, EFD_CLOEXEC);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup asks us to ignore SIGHUP.
    if (std::signal(number, on_signal) == SIG_IGN && number == SIGHUP) {
      std::signal(number, SIG_IGN);
    }
  }
}

SignalsDeferred::SignalsDeferred() { ++deferrals; }

SignalsDeferred::~SignalsDeferred() { --deferrals; }

void pause(std::chrono::milliseconds time) {
  pollfd event{.fd = signal_event, .events = POLLIN};
  poll(&event, 1, static_cast<int>(time.count()));
  if (received_signal != 0) {
    throw Interrupted(received_signal);
  }
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace cubisect::process
