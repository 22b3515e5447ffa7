#include "harness/cli/status_line.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "harness/cli/command.hpp"
#include "harness/model/quantity.hpp"
#include "harness/report/text.hpp"

namespace cubisect::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
// A line that wrapped could not be erased.
constexpr const char* wrapping_off = "\x1b[?7l";
constexpr const char* wrapping_on = "\x1b[?7h";

bool may_redraw() {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (no_color == nullptr || *no_color == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

StatusLine::StatusLine() : redraws_(may_redraw()) {
  if (!redraws_) {
    heartbeat_ = std::jthread([this](const std::stop_token& stop) { keep_log_alive(stop); });
  }
}

void StatusLine::keep_log_alive(const std::stop_token& stop) {
  constexpr std::chrono::seconds longest_silence{20};
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);  // They must interrupt the main thread's waits.
  std::condition_variable_any woken;
  std::unique_lock lock(mutex_);
  while (!woken.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    if (const auto now = std::chrono::steady_clock::now(); !stage_.empty() && now - last_line_ >= longest_silence) {
      tell(line() + ", " + rough_duration(std::chrono::duration<double>(now - stage_began_).count()) + " so far");
      last_line_ = now;
    }
  }
}

void StatusLine::built(double seconds) {
  const std::scoped_lock lock(mutex_);
  builds_.add(seconds);
}

void StatusLine::ran(double seconds) {
  const std::scoped_lock lock(mutex_);
  runs_.add(seconds);
}

void StatusLine::Pace::add(double spent) {
  left = std::max(0.0, left - 1);
  seconds += spent;
  ++done;
}

void StatusLine::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  clear();
  tell(text);
  draw();
}

void StatusLine::stage(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  stage_began_ = last_line_ = std::chrono::steady_clock::now();
  stage_ = text;
  activity_.clear();
  if (!redraws_) {
    tell(line());
  }
  draw();
}

void StatusLine::activity(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  activity_ = text;
  draw();
}

void StatusLine::expect(double builds, double runs) {
  const std::scoped_lock lock(mutex_);
  // Inside a merge, the search may want "one more build" time after time.
  is_stalled_ = builds == expected_builds_ && (is_stalled_ || builds_.left < builds);
  builds_.left = expected_builds_ = builds;
  runs_.left = runs;
}

void StatusLine::clear() const {
  if (redraws_) {
    std::fputs(erase_line, stderr);
  }
}

std::string StatusLine::line() const {
  std::string text = stage_;
  if (const double left = builds_.seconds_left() + runs_.seconds_left(); left >= 1 && !is_stalled_) {
    text += " (about " + rough_duration(left) + " left)";
  }
  return report::terminal_line(activity_.empty() ? text : text + ": " + activity_);
}

void StatusLine::draw() const {
  if (redraws_) {
    std::fprintf(stderr, "%s%s%s%s", erase_line, wrapping_off, line().c_str(), wrapping_on);
  }
}

}  // namespace cubisect::cli
