#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <cstdint>
#include <cstdio>
#include <functional>
#include "harness/base/error.hpp"

namespace cubisect::db {

class Connection;

/// Owns one database file. The work is done by free functions, a header for each job: commits, lines, measurements,
/// comparisons, results, findings and query. Each call is one transaction, and none of SQLite's locks outlives it. Not
/// thread-safe.
class Store {
 public:
  enum class Access {
    inspect,  ///< Never changes the file, even if it is of an older release.
    read,
    write,
  };

  /// Refuses, with nothing written, a file that is not ours, one from a newer release, and for `write` a place that
  /// cannot be written. A missing file reads as an empty database; the first write creates it, and its folder.
  Store(std::filesystem::path path, Access access);
  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// False until somebody has written.
  [[nodiscard]] bool exists() const;

  /// Positions, last sweeps and findings are those of this branch's line, or without one those of the main line.
  void follow(std::optional<std::string> branch) { branch_ = std::move(branch); }
  [[nodiscard]] const std::optional<std::string>& branch() const { return branch_; }

  /// Stores all that `work` writes, or none of it.
  void atomically(const std::function<void()>& work);

  /// Holds one of the file's numbered locks until this Store or its process ends. False if another has it.
  [[nodiscard]] bool try_lock(std::uint32_t number);

  /// For this folder's own use: see db/connection.hpp.
  [[nodiscard]] Connection& for_reading() const;
  [[nodiscard]] Connection& for_writing();

 private:
  std::filesystem::path path_;
  Access access_;
  std::optional<std::string> branch_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> locks_{nullptr, std::fclose};
  mutable std::unique_ptr<Connection> file_;
  mutable std::unique_ptr<Connection> stand_in_;  ///< Empty, while there is no file.
};

/// Names of facts about the project as a whole.
namespace fact {
inline constexpr const char* name = "name";        ///< The recipe's.
inline constexpr const char* web_url = "web_url";  ///< Such as https://github.com/OWNER/PROJECT.
}  // namespace fact

void set_fact(Store& store, const std::string& name, const std::string& value);
[[nodiscard]] std::optional<std::string> find_fact(const Store& store, const std::string& name);

/// Writes a whole and compact copy, even during a sweep. It replaces `target` only once it is complete.
void write_snapshot(const Store& store, const std::filesystem::path& target);

}  // namespace cubisect::db
