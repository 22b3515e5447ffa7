#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "db/measurements.hpp"
#include "db/query.hpp"

namespace cubisect::db {

inline const Series series{"loop", "", "cupti", "H100", "c0ffee"};

inline Measurement at(const std::string& hash, const std::string& key = "plan", const std::string& driver = "1") {
  return {.series = series,
          .commit = {.hash = hash, .date = 1000, .subject = "Commit " + hash},
          .environment = {{"driver", driver}},
          .key = key};
}

inline Run timed(double nanoseconds, bool disturbed = false) {
  return {.profile = {.metrics = {{"kernel/fit/time", {nanoseconds, "ns", probes::Better::lower}}}},
          .card = {disturbed ? "the card was disturbed" : ""}};
}

inline std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

/// A Store in a folder of its own, which does not exist at first.
class StoreTest : public testing::Test {
 protected:
  ~StoreTest() override { std::filesystem::remove_all(folder); }

  /// Columns joined by spaces, and rows by commas.
  std::string ask(const std::string& sql) const {
    std::ostringstream text;
    for (const auto& row : run_query(store, sql).rows) {
      const char* separator = text.tellp() > 0 ? ", " : "";
      for (const Value& value : row) {
        text << std::exchange(separator, " ");
        std::visit([&](const auto& cell) { print(text, cell); }, value);
      }
    }
    return text.str();
  }

  std::filesystem::path folder = testing::TempDir() + "cubisect db " + std::to_string(getpid());
  std::filesystem::path path = folder / "results.db";
  Store store{path, Store::Access::write};

 private:
  static void print(std::ostream& text, std::monostate) { text << "NULL"; }
  static void print(std::ostream& text, const auto& cell) { text << cell; }
};

inline auto ThrowsError(const char* text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

}  // namespace cubisect::db
