#include <sqlite3.h>
#include <sys/wait.h>

#include <csignal>

#include "db/comparisons.hpp"
#include "db/connection.hpp"
#include "db/findings.hpp"
#include "db/lines.hpp"
#include "db/schema.hpp"
#include "tests/unit/db/fixture.hpp"

namespace cubisect::db {
namespace {

class FirstRelease : public StoreTest {
 protected:
  void put_in_place() {
    store = Store(folder / "none.db", Store::Access::read);
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    std::filesystem::copy_file("fixtures/databases/0.1.0.db", path);
  }

  /// Opens it, which migrates it.
  std::string content() {
    store = Store(path, Store::Access::write);
    std::string text =
        ask("PRAGMA integrity_check") + ask("PRAGMA user_version") + ask("SELECT sql FROM sqlite_master ORDER BY name");
    for (const char* name : {"commits", "results", "runs", "failures", "changes", "raised_changes", "line_sweeps"}) {
      text += ask(std::string("SELECT * FROM ") + name);
    }
    return text;
  }

  /// Kills it after so many of SQLite's instructions. False if it came to its end before that.
  bool migrate_and_die(int instructions) {
    if (fork() == 0) {
      Connection connection(path, Connection::OpenMode::existing);
      connection.script("PRAGMA cache_size = 1");
      sqlite3_progress_handler(
          connection.handle(), 1, [](void* left) { return --*static_cast<int*>(left) == 0 ? std::raise(SIGKILL) : 0; },
          &instructions);
      migrate(connection);
      _exit(0);
    }
    int status = 0;
    wait(&status);
    return WIFSIGNALED(status);
  }
};

TEST_F(FirstRelease, OpensWholeWhereverItsMigrationWasKilled) {
  put_in_place();
  const std::string untouched = bytes_of(path);
  const std::string whole = content();
  int half_written = 0;
  for (int instructions = 1;; instructions += 1 + instructions / 6) {
    put_in_place();
    const bool killed = migrate_and_die(instructions);
    half_written += killed && bytes_of(path) != untouched ? 1 : 0;
    ASSERT_EQ(content(), whole) << instructions;
    EXPECT_EQ(Connection(path.string() + ".v1.bak", Connection::OpenMode::existing).integer("PRAGMA user_version"), 1);
    if (!killed) {
      break;
    }
  }
  EXPECT_GT(half_written, 5);
}

TEST_F(FirstRelease, KeepsWhatWasAcceptedRaisedSweptAndLeftUnfinished) {
  put_in_place();
  Connection(path, Connection::OpenMode::existing).script(R"(
    UPDATE change_log SET state = 'accepted', note = 'worth it', reported = 1;
    UPDATE searches SET finished = NULL WHERE key LIKE 'bisect%')");
  store = Store(path, Store::Access::write);
  const std::vector<Finding> findings = read_findings(store);
  ASSERT_FALSE(findings.empty());
  for (const Finding& finding : findings) {
    EXPECT_TRUE(finding.state == State::accepted && finding.note == "worth it" && finding.raised);
    EXPECT_EQ(find_last_sweep(store, finding.series).value().tip, read_lines(store).at(0).tip);
  }
  const Series bisected =
      std::ranges::find(findings, "bench", [](const Finding& one) { return one.series.benchmark; })->series;
  const std::string key = "bisect\n" + ask("SELECT commit_sha FROM commits WHERE tags = 'v1'") + " " + bisected.key() +
                          "\n" + read_lines(store).at(0).tip + " " + bisected.key();
  EXPECT_TRUE(begin_search(store, key, 0).resumed);
}

}  // namespace
}  // namespace cubisect::db
