#pragma once

#include <sys/types.h>

#include "harness/process/descriptor.hpp"
#include "harness/process/process.hpp"

namespace cubisect::process {

/// Why we end a command before its time.
enum class Cut { none, timed_out, flooded };

/// A command that runs while we do other things. It ends, with all that it started, when this object does.
class Running {
 public:
  /// The request's timeout and log are the caller's to keep.
  explicit Running(ProcessSpec request);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

  /// Readable once the command has ended.
  [[nodiscard]] int descriptor() const { return channel_.get(); }
  [[nodiscard]] bool ended() const;
  /// Ends it if it still runs. Call it once.
  [[nodiscard]] Outcome finish(Cut cut = Cut::none);

 private:
  ProcessSpec request_;
  Descriptor channel_;
  pid_t guard_ = 0;
};

}  // namespace cubisect::process
