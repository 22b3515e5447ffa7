#include "harness/process/log_keeper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <map>
#include <optional>

#include "harness/base/error.hpp"
#include "harness/base/terminal.hpp"

namespace cubisect::process {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
/// A larger log is shortened once its command has ended, and keeps this much of its start and of its end.
constexpr std::int64_t longest_log = 16 * mebibyte;
constexpr std::int64_t kept_at_each_end = mebibyte;
/// Until a log holds this much, or the disk is tight, we only look at its size while the command runs.
constexpr std::int64_t sifted_from = 256 * mebibyte;
constexpr std::int64_t most_on_disk = 4096 * mebibyte;
constexpr std::int64_t piece_size = 2 * mebibyte;
/// Pieces of one endless line overlap, so that no match is lost between two.
constexpr std::int64_t overlap = 64 << 10;
constexpr std::size_t none = std::string_view::npos;

/// Looks for the last line that a regex matches.
class Wanted {
 public:
  // Most pieces hold no match, and one search of a whole piece is many times faster than one for each line. These
  // anchors would miss a line there.
  explicit Wanted(const std::string& regex) : in_line_(regex) {
    constexpr std::array anchors{"$", "\\A", "\\z", "-m"};
    if (std::ranges::none_of(anchors, [&](const char* anchor) { return regex.find(anchor) != none; })) {
      in_piece_.emplace("(?m)" + regex);
    }
  }

  [[nodiscard]] const std::string& regex() const { return in_line_.pattern(); }

  [[nodiscard]] std::optional<std::string_view> last_line_in(std::string_view piece) const {
    if (in_piece_ && !RE2::PartialMatch({piece.data(), piece.size()}, *in_piece_)) {
      return std::nullopt;
    }
    while (!piece.empty()) {
      piece.remove_suffix(piece.ends_with('\n') ? 1 : 0);
      const std::string_view line = piece.substr(piece.rfind('\n') + 1);
      if (matches(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)))) {
        return line;
      }
      piece.remove_suffix(line.size());
    }
    return std::nullopt;
  }

 private:
  /// An empty match does not count.
  [[nodiscard]] bool matches(std::string_view line) const {
    re2::StringPiece match;
    for (std::size_t from = 0; from < line.size() && in_line_.Match({line.data(), line.size()}, from, line.size(),
                                                                    RE2::UNANCHORED, &match, 1);
         from = match.data() - line.data() + 1) {
      if (!match.empty()) {
        return true;
      }
    }
    return false;
  }

  RE2 in_line_;
  std::optional<RE2> in_piece_;
};

}  // namespace

class LogKeeper::Sieve {
 public:
  explicit Sieve(const LogNeeds& needs) {
    for (const std::string& regex : needs.regexes) {
      wanted_.emplace_back(regex);
    }
    for (const std::string& text : needs.texts) {
      wanted_.emplace_back(RE2::QuoteMeta(text));
    }
    last_.resize(wanted_.size());
  }

  [[nodiscard]] bool wants_nothing() const { return wanted_.empty(); }
  [[nodiscard]] bool wants(std::string_view text) const {
    return std::ranges::any_of(wanted_, [&](const Wanted& one) { return one.last_line_in(text).has_value(); });
  }

  void read(std::string_view piece, std::int64_t offset) {
    const bool is_plain = is_plain_text(piece);
    for (std::size_t n = 0; n < wanted_.size(); ++n) {
      const std::string shown = is_plain ? "" : text_for_regex(piece, wanted_[n].regex());
      const std::string_view text = is_plain ? piece : shown;
      if (const auto line = wanted_[n].last_line_in(text)) {
        last_[n] = {offset + (line->data() - text.data()), std::string(*line) + '\n'};
      }
    }
  }

  /// In the order in which they were printed.
  [[nodiscard]] std::string kept() const {
    std::string text;
    for (const auto& [offset, line] : std::map<std::int64_t, std::string>(last_.begin(), last_.end())) {
      text += line;
    }
    return text;
  }

 private:
  std::deque<Wanted> wanted_;
  std::vector<std::pair<std::int64_t, std::string>> last_;
};

LogKeeper::LogKeeper(std::filesystem::path path, LogNeeds needs) : path_(std::move(path)), needs_(std::move(needs)) {
  start_ = last_size_ = size();
}

LogKeeper::~LogKeeper() = default;

std::int64_t LogKeeper::size() {
  if (file_.get() < 0 && std::filesystem::is_regular_file(path_)) {
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CLOEXEC));
  }
  struct stat status{};
  return fstat(file_.get(), &status) == 0 ? status.st_size : 0;
}

std::int64_t LogKeeper::free_space() const {
  struct statvfs disk{};
  // A file in memory has no disk.
  const bool known = fstatvfs(file_.get(), &disk) == 0 && disk.f_blocks > 0;
  return known ? static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize) : std::numeric_limits<std::int64_t>::max();
}

std::string LogKeeper::read(std::int64_t from, std::int64_t count) const {
  std::string text(count, '\0');
  if (pread(file_.get(), text.data(), text.size(), from) != count) {
    throw site_error("cannot read back the log " + path_.string(), "check the disk, or choose another --work-dir");
  }
  return text;
}

void LogKeeper::sift_piece(std::int64_t end) {
  if (!sieve_) {
    sieve_ = std::make_unique<Sieve>(needs_);
    head_end_ = sifted_ = start_ + static_cast<std::int64_t>(read(start_, kept_at_each_end).rfind('\n') + 1);
  }
  if (sieve_->wants_nothing()) {
    sifted_ = end;
    return;
  }
  const std::string piece = read(sifted_, piece_size);
  const std::size_t last_break = piece.rfind('\n');
  const std::size_t whole_lines = last_break == none ? piece.size() : last_break + 1;
  sieve_->read(std::string_view(piece).substr(0, whole_lines), sifted_);
  sifted_ += static_cast<std::int64_t>(whole_lines) - (last_break == none ? overlap : 0);
}

LogKeeper::LogState LogKeeper::tend() {
  const std::int64_t now = size();
  const std::int64_t held = now - start_ - freed_;
  const auto is_behind = [&] { return now - std::max(sifted_, start_) > kept_at_each_end + 2 * piece_size; };
  if (std::exchange(last_size_, now) == now && !(sieve_ && is_behind())) {
    return LogState::calm;
  }
  const std::int64_t room = free_space();
  disk_was_full_ = disk_was_full_ || room < mebibyte || (held > longest_log && held / 4 > room);
  if (disk_was_full_ || held > most_on_disk) {
    return LogState::flooded;
  }
  if (needs_.whole || !is_behind() || (!sieve_ && held < std::clamp(room / 8, longest_log, sifted_from))) {
    return LogState::calm;
  }
  sift_piece(now - kept_at_each_end);
  // Where the file system cannot do this, the log grows until it counts as a flood.
  if (const std::int64_t count = (sifted_ - head_end_ - freed_) / mebibyte * mebibyte;
      fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, head_end_ + freed_, count) == 0) {
    freed_ += count;
  }
  return is_behind() ? LogState::behind : LogState::calm;
}

/// A quota or `ulimit -f` shows only in a write.
bool LogKeeper::has_room() {
  const std::int64_t end = size();
  const std::string filler(8 << 10, '\n');
  const bool written = pwrite(file_.get(), filler.data(), filler.size(), end) == std::ssize(filler);
  return ftruncate(file_.get(), end) == 0 && written && free_space() >= mebibyte;
}

void LogKeeper::shorten() {
  const std::int64_t end = size();
  while (!sieve_ || end - sifted_ > kept_at_each_end + piece_size) {
    sift_piece(end - kept_at_each_end);
  }
  const std::string mark = fmt::format("[cubisect left out {} MiB here]\n", (sifted_ - head_end_) / mebibyte);
  // No metric or check may take our own words for the program's.
  const std::string rest = (sieve_->wants(mark) ? "" : mark) + sieve_->kept() + read(sifted_, end - sifted_);
  disk_was_full_ = ftruncate(file_.get(), head_end_) != 0 ||
                   pwrite(file_.get(), rest.data(), rest.size(), head_end_) != std::ssize(rest) || disk_was_full_;
}

bool LogKeeper::finish(bool succeeded) {
  const std::int64_t printed = size() - start_;
  if (file_.get() < 0) {
    return false;
  }
  // $TMPDIR may be on another disk.
  const std::int64_t count = succeeded ? 0 : std::min<std::int64_t>(printed, 8 << 10);
  const std::string tail = count > 0 ? read(start_ + printed - count, count) : "";
  disk_was_full_ = disk_was_full_ || !has_room() || tail.find("No space left on device") != none ||
                   tail.find("Disk quota exceeded") != none;
  const bool too_long = printed > longest_log && !(needs_.whole && succeeded);
  if (too_long) {
    if (!succeeded) {
      needs_ = {};
      sieve_ = sieve_ ? std::make_unique<Sieve>(needs_) : nullptr;
    }
    shorten();
  }
  if (disk_was_full_) {
    throw site_error(fmt::format("the disk was full, or nearly, while a command wrote {}", path_.string()),
                     "make room there or in $TMPDIR (see `cubisect gc`), lower --slots, or choose another --work-dir");
  }
  return too_long;
}

std::string LogKeeper::flood_description() {
  return fmt::format("was ended with {} GiB of unread output in its log", most_on_disk / mebibyte / 1024);
}

}  // namespace cubisect::process
