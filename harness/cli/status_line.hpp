#pragma once

#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "harness/measure/progress.hpp"

namespace cubisect::cli {

/// Progress on standard error: one line that is redrawn on a terminal, and otherwise a line for each stage and
/// for each 20 s of silence, so that a CI log shows that a long build is alive.
class StatusLine : public measure::Progress {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() override { clear(); }

  void note(const std::string& text) override;
  void stage(const std::string& text) override;
  void activity(const std::string& text) override;
  void expect(double builds, double runs) override;
  void built(double seconds) override;
  void ran(double seconds) override;

  /// Makes room for a result.
  void clear() const;

 private:
  struct Pace {
    double left = 0;
    double seconds = 0;
    int done = 0;

    void add(double spent);
    [[nodiscard]] double seconds_left() const { return done == 0 ? 0 : left * seconds / done; }
  };

  [[nodiscard]] std::string line() const;
  void draw() const;
  void keep_log_alive(const std::stop_token& stop);

  bool redraws_;
  std::string stage_;
  std::string activity_;
  Pace builds_;
  Pace runs_;
  double expected_builds_ = 0;
  bool is_stalled_ = false;  ///< A build has not brought the end nearer, so no time is shown.
  std::mutex mutex_;
  std::chrono::steady_clock::time_point stage_began_;
  std::chrono::steady_clock::time_point last_line_;
  std::jthread heartbeat_;  ///< Last, so that it ends first.
};

}  // namespace cubisect::cli
