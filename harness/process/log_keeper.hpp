#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/process/descriptor.hpp"
#include "harness/process/log_needs.hpp"

namespace cubisect::process {

/// Keeps one command's log from filling the disk. The command writes straight to the file, so it never waits for us:
/// we read behind it, remember the lines that are needed, and free the blocks that we have read.
class LogKeeper {
 public:
  enum class LogState { calm, behind, flooded };

  /// Before the command starts. An empty path means that there is no log.
  LogKeeper(std::filesystem::path path, LogNeeds needs);
  ~LogKeeper();

  /// Call it now and then while the command runs; at once if `behind`. If `flooded`, the command must be ended.
  [[nodiscard]] LogState tend();

  /// After the command: leaves a large log with its start, its end and, if it succeeded, the needed lines. Returns
  /// whether any was left out. Throws a site error if the disk was full, since a log or a trace may then be cut short.
  bool finish(bool succeeded);

  /// Follows the name of a command that flooded its log.
  [[nodiscard]] static std::string flood_description();

 private:
  class Sieve;

  [[nodiscard]] std::int64_t size();
  [[nodiscard]] std::int64_t free_space() const;
  [[nodiscard]] std::string read(std::int64_t from, std::int64_t count) const;
  [[nodiscard]] bool has_room();
  void sift_piece(std::int64_t end);
  void shorten();

  std::filesystem::path path_;
  LogNeeds needs_;
  Descriptor file_;
  std::unique_ptr<Sieve> sieve_;  ///< None until the log is large.
  std::int64_t start_ = 0;        ///< Where this command's output begins.
  std::int64_t head_end_ = 0;
  std::int64_t sifted_ = 0;
  std::int64_t freed_ = 0;
  std::int64_t last_size_ = 0;
  bool disk_was_full_ = false;
};

}  // namespace cubisect::process
