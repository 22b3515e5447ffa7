#include "probes/cupti/trace_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace cubisect::probes::cupti {
namespace {

constexpr std::size_t write_size = 256 << 10;

}  // namespace

// Process ids repeat across nodes and containers, so the name is random.
TraceWriter::TraceWriter(const std::string& folder) : path_(folder + "/XXXXXX" + std::string(wire::file_extension)) {
  const int file = mkostemps(path_.data(), static_cast<int>(wire::file_extension.size()), O_CLOEXEC);
  open_ = file >= 0;
  if (open_) {
    // In a container or under sudo, cubisect is another user.
    fchmod(file, 0644);
    ::close(file);
  }
}

void TraceWriter::add_fault(wire::Problem problem, std::uint32_t code, std::string_view text) {
  add(wire::Fault{problem, code}, text);
  flush();
}

void TraceWriter::flush() {
  const std::lock_guard lock(mutex_);
  write_pending();
}

void TraceWriter::close() {
  const std::lock_guard lock(mutex_);
  const wire::End end{written_ + pending_.size()};
  append(wire::End::kind, {reinterpret_cast<const char*>(&end), sizeof end}, {});
  write_pending();
  open_ = false;
}

void TraceWriter::append(wire::Kind kind, std::string_view record, std::string_view text) {
  text = text.substr(0, wire::max_text_size);
  const wire::Header header{kind, static_cast<std::uint32_t>(record.size() + text.size()) & 0xFFFFFFU};
  pending_.append(reinterpret_cast<const char*>(&header), sizeof header).append(record).append(text);
  if (pending_.size() >= write_size) {
    write_pending();
  }
}

// The file is opened for each write: a program that closes every descriptor would hand ours to a file of its own.
void TraceWriter::write_pending() {
  const int file = open_ ? open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  std::string_view rest = pending_;
  while (file >= 0 && !rest.empty()) {
    const ssize_t count = write(file, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) {
      break;
    }
    rest.remove_prefix(count < 0 ? 0 : count);
  }
  open_ = file >= 0 && ::close(file) == 0 && rest.empty();
  written_ += pending_.size();
  pending_.clear();
}

std::string Refusal::text() const {
  const char* name = nullptr;
  cuptiGetResultString(result, &name);
  return std::string(text_of(name)) + " on " + step;
}

}  // namespace cubisect::probes::cupti
