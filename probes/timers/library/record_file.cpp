#include "probes/timers/library/record_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstring>

#include "probes/timers/format.hpp"

namespace cubisect::timers {
namespace {

namespace format = probes::timer_format;

[[noreturn]] void fail(const char* path) {
  std::fprintf(stderr, "error: cannot write the timer record %s: %s\n  make room for it, or set CUBISECT_TIMERS=off\n",
               path, std::strerror(errno));
  std::fflush(stderr);
  _exit(1);
}

void close_or_fail(std::FILE* file, const char* path) {
  if (std::ferror(file) != 0 || std::fclose(file) != 0) {
    fail(path);
  }
}

void write_path(std::FILE* file, const Total& total) {
  if (total.parent->timer != nullptr) {
    write_path(file, *total.parent);
    std::fputc('/', file);
  }
  for (std::size_t n = 0; n < total.timer->size; ++n) {
    const auto byte = static_cast<unsigned char>(total.timer->name[n]);
    std::fprintf(file, byte <= ' ' || byte > '~' || byte == '/' || byte == '%' ? "%%%02X" : "%c", byte);
  }
}

/// Times have no decimal point, which would depend on the program's locale.
void write_timer(std::FILE* file, const TimerSummary& summary, const Total& total) {
  std::fputs("timer path=", file);
  write_path(file, total);
  std::fprintf(file, " calls=%" PRIu64 " items=%" PRIu64 " time=%.0f self=%.0f", total.calls, total.items,
               summary.time(total, Figures::measured), summary.self_time(total, Figures::measured));
  if (summary.subtract) {
    std::fprintf(file, " corrected=%.0f", summary.time(total, Figures::corrected));
  }
  std::fprintf(file, " unstopped=%" PRIu64 " unstarted=%" PRIu64 "\n", total.unstopped, total.unstarted);
}

}  // namespace

void RecordFile::set_up(bool clock_was_forced) {
  const char* folder = std::getenv(format::folder_variable);
  folder_ = folder == nullptr || *folder == '\0' ? nullptr : strdup(folder);
  job_ = probes::job_rank();
  clock_was_forced_ = clock_was_forced;
  // A rank that starts no timer leaves a record too, which tells it from one that was lost.
  if (std::FILE* file = job_.rank >= 0 ? open() : nullptr) {
    close_or_fail(file, path_);
  }
}

std::FILE* RecordFile::open() {
  if (folder_ == nullptr) {
    return nullptr;
  }
  const bool is_new = path_[0] == '\0';
  if (is_new) {
    std::snprintf(path_, sizeof path_, "%s/%d-XXXXXX%s", folder_, getpid(), format::file_extension);
  }
  const int descriptor = is_new ? mkostemps(path_, static_cast<int>(std::strlen(format::file_extension)), O_CLOEXEC)
                                : ::open(path_, O_WRONLY | O_APPEND | O_CLOEXEC);
  // In a container or on another node the folder may be out of reach, and then it is so in every run.
  if (descriptor < 0 && is_new && (errno == ENOENT || errno == EACCES || errno == EROFS)) {
    std::fprintf(stderr,
                 "warning: cannot leave a timer record in %s: %s\n  put --work-dir where this process sees it\n",
                 folder_, std::strerror(errno));
    folder_ = nullptr;
    return nullptr;
  }
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  if (file == nullptr) {
    fail(path_);
  }
  if (is_new) {
    // A wrapper may run the program as another user.
    fchmod(descriptor, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    std::fprintf(file, "%s%s\nprocess clock=%s forced=%d", format::magic, format::version, chosen_clock.name(),
                 clock_was_forced_ ? 1 : 0);
    if (job_.rank >= 0) {
      std::fprintf(file, " rank=%d ranks=%d", job_.rank, job_.ranks < 0 ? 0 : job_.ranks);
    }
    std::fputc('\n', file);
  }
  return file;
}

void RecordFile::mark_started() {
  if (std::FILE* file = open()) {
    std::fputs("started\n", file);
    close_or_fail(file, path_);
  }
}

bool RecordFile::finish(const TimerSummary& summary) {
  std::FILE* file = open();
  if (file == nullptr) {
    return false;
  }
  std::size_t count = 0;
  summary.root.for_each_inside([&](const Total& total, int) {
    write_timer(file, summary, total);
    ++count;
  });
  if (summary.is_whole) {
    std::fprintf(file, "uncovered time=%.0f\nend timers=%zu\n", summary.uncovered(Figures::measured), count);
  }
  close_or_fail(file, path_);
  return true;
}

}  // namespace cubisect::timers
