#include "db/store.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <stdexcept>
#include <utility>

#include <fcntl.h>
#include "db/connection.hpp"
#include "db/schema.hpp"
#include "harness/base/error.hpp"

namespace cubisect::db {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_writing(const fs::path& path, const fs::path& obstacle, const std::string& cause) {
  throw Error(fmt::format("database {} cannot be written: {}: {}", path.string(), obstacle.string(), cause),
              "check the rights to the file and its folder, or choose another place");
}

// The first write may come after an hour of building, which is too late to learn this. The journal needs the folder.
void require_writable(const fs::path& path) {
  std::error_code ignored;
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  if (!fs::is_directory(folder, ignored)) {
    refuse_writing(path, folder, "not a folder");
  }
  for (const fs::path& part : {folder, path}) {
    if (fs::exists(part, ignored) && access(part.c_str(), W_OK) != 0) {
      refuse_writing(path, part, std::generic_category().message(errno));
    }
  }
}

void create_folder_of(const fs::path& path) {
  const fs::path folder = fs::absolute(path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    refuse_writing(path, folder, error.message());
  }
}

bool has_journal_mode(Connection& connection, std::string_view mode) {
  Rows row = connection.rows("PRAGMA journal_mode");
  return row.next() && row.text() == mode;
}

std::unique_ptr<Connection> connect(const fs::path& path, Connection::OpenMode mode, Store::Access access) {
  auto connection = std::make_unique<Connection>(path, mode);
  const bool may_change = access != Store::Access::inspect && ::access(path.c_str(), W_OK) == 0 &&
                          ::access(fs::absolute(path).parent_path().c_str(), W_OK) == 0;
  if (!may_change && is_outdated(*connection)) {
    connection = connection->temporary_copy();
  }
  migrate(*connection);
  // Making and deleting the journal for each transaction would double its cost, and is no safer.
  if (access == Store::Access::write && has_journal_mode(*connection, "delete")) {
    connection->script("PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 4194304");
  }
  return connection;
}

}  // namespace

Store::Store(fs::path path, Access access) : path_(std::move(path)), access_(access) {
  if (!path_.has_filename()) {
    throw Error(fmt::format("database \"{}\" is not a file", path_.string()), "give --db a file, such as results.db");
  }
  (void)exists();
  if (access_ == Access::write) {
    require_writable(path_);
  }
}

Store::Store(Store&&) noexcept = default;
Store& Store::operator=(Store&&) noexcept = default;

Store::~Store() {
  try {
    if (file_ && access_ == Access::write && has_journal_mode(*file_, "persist")) {
      file_->script("PRAGMA journal_mode = DELETE");
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a spent journal that stays does no harm.
  }
}

bool Store::exists() const {
  if (!file_ && holds_database(path_)) {
    file_ = connect(path_, Connection::OpenMode::existing, access_);
  }
  return file_ != nullptr;
}

Connection& Store::for_reading() const {
  if (exists()) {
    return *file_;
  }
  if (!stand_in_) {
    stand_in_ = connect(path_, Connection::OpenMode::temporary, access_);
  }
  return *stand_in_;
}

Connection& Store::for_writing() {
  if (access_ != Access::write) {
    throw std::logic_error("a write to a Store that was opened for reading");
  }
  if (!exists()) {
    create_folder_of(path_);
    file_ = connect(path_, Connection::OpenMode::create, access_);
  }
  return *file_;
}

void Store::atomically(const std::function<void()>& work) {
  Transaction transaction(for_writing(), Transaction::Intent::write);
  work();
  transaction.commit();
}

bool Store::try_lock(std::uint32_t number) {
  if (!locks_) {
    locks_.reset(std::fopen(for_writing().path().c_str(), "r+e"));
  }
  // Far beyond the bytes that SQLite locks. Unlike its kind of lock, this kind outlasts the closing of other
  // descriptors.
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t{1} << 40) + number, .l_len = 1};
  if (locks_ && ::fcntl(fileno(locks_.get()), F_OFD_SETLK, &range) == 0) {
    return true;
  }
  if (!locks_ || (errno != EAGAIN && errno != EACCES)) {
    throw site_error(
        fmt::format("database {} cannot be locked: {}", path_.string(), std::generic_category().message(errno)),
        "if this file system has no working locks, give --db a local path");
  }
  return false;
}

void set_fact(Store& store, const std::string& name, const std::string& value) {
  if (find_fact(store, name) != value) {
    store.for_writing().run("REPLACE INTO facts VALUES (?, ?)", {name, value});
  }
}

std::optional<std::string> find_fact(const Store& store, const std::string& name) {
  Rows row = store.for_reading().rows("SELECT value FROM facts WHERE name = ?", {name});
  return row.next() ? std::optional(row.text()) : std::nullopt;
}

void write_snapshot(const Store& store, const fs::path& target) {
  std::error_code ignored;
  if (fs::equivalent(store.path(), target, ignored)) {
    throw Error(fmt::format("{} is the database itself", target.string()), "choose another file for the snapshot");
  }
  // SQLite would roll an old journal back into the new file.
  if (fs::exists(target.string() + "-journal", ignored)) {
    throw Error(fmt::format("{} is in use, or was when its program was killed", target.string()),
                "choose another file for the snapshot, or remove it together with its -journal file");
  }
  if (fs::exists(target, ignored) && !fs::is_regular_file(target, ignored)) {
    throw Error(fmt::format("{} is not a file", target.string()), "name a file for the snapshot, such as snapshot.db");
  }
  require_writable(target);
  create_folder_of(target);
  copy_database(store.for_reading(), target, fmt::format("{}.partial", getpid()));
}

}  // namespace cubisect::db
