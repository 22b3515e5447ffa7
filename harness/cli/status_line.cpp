#include "harness/cli/status_line.hpp"

#include <unistd.h>

#include <algorithm>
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

StatusLine::StatusLine() : redraws_(may_redraw()) {}

void StatusLine::Pace::add(double spent) {
  left = std::max(0.0, left - 1);
  seconds += spent;
  ++done;
}

void StatusLine::note(const std::string& text) {
  clear();
  tell(text);
  draw();
}

void StatusLine::stage(const std::string& text) {
  stage_ = text;
  activity_.clear();
  if (!redraws_) {
    tell(line());
  }
  draw();
}

void StatusLine::activity(const std::string& text) {
  activity_ = text;
  draw();
}

void StatusLine::expect(double builds, double runs) {
  builds_.left = builds;
  runs_.left = runs;
}

void StatusLine::clear() const {
  if (redraws_) {
    std::fputs(erase_line, stderr);
  }
}

std::string StatusLine::line() const {
  std::string text = stage_;
  if (const double left = builds_.seconds_left() + runs_.seconds_left(); left >= 1) {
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
