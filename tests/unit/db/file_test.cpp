#include <sys/wait.h>

#include <csignal>
#include <tuple>
#include <utility>

#include "db/results.hpp"
#include "db/schema.hpp"
#include "tests/unit/db/fixture.hpp"

namespace cubisect::db {
namespace {

namespace fs = std::filesystem;
using File = StoreTest;
using Query = StoreTest;

/// Closes the database first, since a writer keeps its journal until then.
std::ptrdiff_t files_left_by(Store& store) {
  const fs::path path = store.path();
  std::ignore = std::exchange(store, Store(path.parent_path() / "unused.db", Store::Access::write));
  return std::distance(fs::directory_iterator(path.parent_path()), {});
}

TEST_F(File, IsCreatedByTheFirstWriteAndNoSooner) {
  const Store reader(path, Store::Access::read);
  EXPECT_EQ(find_stored(store, at("a")).runs, 0);
  adopt_stored(store, at("a"));
  EXPECT_EQ(ask("SELECT count(*) FROM results"), "0");
  EXPECT_TRUE(all_series(reader).empty());
  EXPECT_FALSE(fs::exists(folder));

  add_run(store, at("a"), timed(1));
  EXPECT_EQ(all_series(reader), std::vector{series});
  EXPECT_THAT(ask("PRAGMA journal_mode"), ::testing::AnyOf("delete", "persist"));
}

TEST_F(File, OfAnotherKindOrANewerReleaseIsRefusedUntouched) {
  set_fact(store, fact::name, "tracker");
  store.for_writing().script("PRAGMA user_version = 999");
  std::ofstream(folder / "text") << "commit,time\n";
  Connection(folder / "foreign", Connection::OpenMode::create).script("PRAGMA journal_mode = WAL; CREATE TABLE t (x)");

  for (const auto& refused : {std::pair{"results.db", "from a newer cubisect"},
                              {"text", "no SQLite file"},
                              {"foreign", "another program's"}}) {
    const fs::path file = folder / refused.first;
    const std::string before = bytes_of(file);
    EXPECT_THAT([&] { Store(file, Store::Access::write); }, ThrowsError(refused.second));
    EXPECT_THAT([&] { Store(file, Store::Access::read); }, ThrowsError(refused.second));
    EXPECT_EQ(bytes_of(file), before);
  }
  EXPECT_EQ(files_left_by(store), 3);
  EXPECT_THAT([&] { Store(folder, Store::Access::read); }, ThrowsError("is not a file"));
  EXPECT_THAT([&] { Store(folder / "text/new.db", Store::Access::write); }, ThrowsError("not a folder"));
}

TEST_F(File, ThatIsEmptyIsTakenOver) {
  fs::create_directories(folder);
  std::ofstream(path).close();
  EXPECT_FALSE(store.exists());
  set_fact(store, fact::web_url, "https://example.org");
  EXPECT_EQ(find_fact(Store(path, Store::Access::read), fact::web_url), "https://example.org");
}

TEST_F(File, ThatIsCutShortIsAnErrorWithARemedy) {
  add_run(store, at("a"), timed(1));
  fs::resize_file(path, fs::file_size(path) / 2);
  EXPECT_THAT([&] { (void)all_series(Store(path, Store::Access::read)); }, ThrowsError("restore a snapshot"));
}

TEST_F(File, IsMigratedAllOrNothingAfterABackup) {
  add_run(store, at("a"), timed(7));
  const std::string version = std::to_string(migrations().size());
  std::vector<const char*> steps(migrations().begin(), migrations().end());
  steps.push_back("UPDATE medians SET median = 8");
  steps.push_back("no SQL");
  EXPECT_THROW(migrate(store.for_writing(), steps), Error);
  EXPECT_EQ(ask("SELECT median, user_version FROM results, pragma_user_version"), "7 " + version);

  steps.pop_back();
  migrate(store.for_writing(), steps);
  EXPECT_EQ(ask("SELECT median FROM results"), "8");
  store = Store(path.string() + ".v" + version + ".bak", Store::Access::read);
  EXPECT_EQ(ask("SELECT median FROM results"), "7");
}

TEST_F(File, LeftByAKilledWriterIsRolledBackByAReader) {
  add_run(store, at("a"), timed(7));
  const std::string before = bytes_of(path);
  if (fork() == 0) {
    Connection writer(path, Connection::OpenMode::existing);
    writer.script(
        "PRAGMA cache_size = 1; BEGIN; UPDATE medians SET median = 0; INSERT INTO facts VALUES ('x', "
        "zeroblob(500000))");
    std::raise(SIGKILL);
  }
  wait(nullptr);
  ASSERT_NE(bytes_of(path), before);
  store = Store(path, Store::Access::read);
  EXPECT_EQ(ask("SELECT median FROM results"), "7");
  EXPECT_EQ(ask("PRAGMA integrity_check"), "ok");
}

TEST_F(File, ThatCannotGrowLosesOnlyTheRunAtHand) {
  add_run(store, at("a"), timed(7));
  const auto pages = store.for_writing().integer("PRAGMA page_count").value();
  store.for_writing().script("PRAGMA max_page_count = " + std::to_string(pages));
  cubisect::Run large = timed(9);
  large.workload = std::string(100'000, 'x');
  EXPECT_THAT([&] { add_run(store, at("b"), large); }, ThrowsError("free some space"));
  add_run(store, at("a"), timed(9));
  EXPECT_EQ(ask("SELECT commit_sha, median FROM results"), "a 8");
  EXPECT_EQ(ask("SELECT commit_sha FROM commits"), "a");
}

TEST_F(File, TakesSeveralWritersFromItsFirstMoment) {
  for (int writer = 0; writer < 3; ++writer) {
    if (fork() == 0) {
      for (int run = 0; run < 5; ++run) {
        add_run(store, at("a"), timed(run));
      }
      _exit(0);
    }
  }
  for (int status = 0; wait(&status) > 0;) {
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(ask("SELECT runs, median FROM results"), "15 2");
}

TEST_F(File, SnapshotIsWholeAndNeverTheDatabaseItself) {
  add_run(store, at("a"), timed(7));
  write_snapshot(store, folder / "copy.db");
  add_run(store, at("a"), timed(9));
  write_snapshot(store, folder / "copy.db");
  EXPECT_THAT([&] { write_snapshot(store, folder / "." / "results.db"); }, ThrowsError("the database itself"));
  EXPECT_EQ(files_left_by(store), 2);
  store = Store(folder / "copy.db", Store::Access::read);
  EXPECT_EQ(ask("SELECT runs, median FROM results"), "2 8");
}

TEST_F(Query, ChangesNothing) {
  add_run(store, at("a"), timed(7));
  const std::string before = bytes_of(path);
  const std::string other = (folder / "other.db").string();
  for (const std::string& sql : std::vector<std::string>{
           "DELETE FROM medians", "DELETE FROM results", "DELETE FROM medians RETURNING *", "DROP VIEW results",
           "WITH x AS (SELECT 1) UPDATE medians SET median = 0", "CREATE TEMP TABLE t (x)", "PRAGMA user_version = 5",
           "PRAGMA journal_mode = WAL", "PRAGMA query_only = OFF", "PRAGMA writable_schema = ON", "BEGIN IMMEDIATE",
           "VACUUM", "VACUUM INTO '" + other + "'", "ATTACH '" + other + "' AS other", "ANALYZE", "REINDEX",
           "SELECT load_extension('none')"}) {
    EXPECT_THAT([&] { ask(sql); }, ThrowsError("read-only")) << sql;
  }
  EXPECT_THROW(ask("UPDATE sqlite_master SET sql = '' RETURNING 1"), Error);
  EXPECT_THAT([&] { ask("SELECT 1; DELETE FROM medians"); }, ThrowsError("more than one"));
  EXPECT_THAT([&] { ask(" -- nothing"); }, ThrowsError("no statement"));
  EXPECT_THAT([&] { ask("SELECT nope FROM results"); }, ThrowsError("no such column: nope"));
  EXPECT_EQ(bytes_of(path), before);
  EXPECT_NO_THROW(add_run(store, at("a"), timed(7)));
  EXPECT_EQ(files_left_by(store), 1);
}

TEST_F(Query, KeepsTypesAndAllowsWhatOnlyReads) {
  EXPECT_THAT(run_query(store, "SELECT NULL, 1, 1.0, '1', x'00ff', ''; -- done").rows.at(0),
              testing::ElementsAre(Value{}, Value{std::int64_t{1}}, Value{1.0}, Value{"1"}, Value{"00ff"}, Value{""}));
  EXPECT_EQ(ask("SELECT sum(value) FROM json_each('[1, 2]')"), "3");
  EXPECT_EQ(ask("SELECT name FROM pragma_table_info('commits') LIMIT 2"), "commit_sha, position");
}

}  // namespace
}  // namespace cubisect::db
