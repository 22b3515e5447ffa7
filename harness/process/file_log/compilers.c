// The part of the preloaded library that acts in compilers: it logs nvcc's commands, and can refuse all compiles.
// Like the rest, it is linked against no C library.

#include <linux/fcntl.h>
#include <linux/limits.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "harness/process/file_log/protocol.h"

long syscall(long number, ...);
char* getenv(const char* name);
size_t strlen(const char* text);
char* strstr(const char* text, const char* part);
int strcmp(const char* one, const char* other);

/// The working folder, and then the words of the command.
static char record[PATH_MAX + (1 << 18)];

static size_t read_into(char* text, size_t room, const char* path) {
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  size_t size = 0;
  for (long count = 0; (count = syscall(SYS_read, file, text + size, room - size)) > 0;) {
    size += (size_t)count;
  }
  syscall(SYS_close, file);
  return size;
}

static int ends_with(const char* text, const char* end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static int is_source(const char* word) {
  return ends_with(word, ".cu") || ends_with(word, ".c") || ends_with(word, ".cc") || ends_with(word, ".cpp") ||
         ends_with(word, ".cxx");
}

static int may_be_compiler(void) {
  char name[32] = "";
  read_into(name, sizeof name - 1, "/proc/self/comm");
  return strstr(name, "cc") != NULL || strstr(name, "++") != NULL || strstr(name, "clang") != NULL;
}

__attribute__((constructor)) static void watch_compiler(void) {
  const char* log_path = getenv(CUBISECT_COMMAND_LOG);
  // Behind cubisect-cc, the command has been logged already, and with the slot's own name.
  if (log_path == NULL || getenv("CUBISECT_CC_KEY") != NULL || !may_be_compiler()) {
    return;
  }
  const long start = syscall(SYS_getcwd, record, (size_t)PATH_MAX);
  if (start <= 0) {
    return;
  }
  size_t size = (size_t)start + read_into(record + start, sizeof record - PATH_MAX - 3, "/proc/self/cmdline");
  int has_source = 0;
  int is_nvcc = 0;
  // What a build runs to learn about the compiler.
  int is_trial = strstr(record, "/CMakeFiles/") != NULL;
  for (const char* word = record + start; word < record + size; word += strlen(word) + 1) {
    has_source = has_source || is_source(word);
    is_nvcc = is_nvcc || strcmp(word, "nvcc") == 0 || ends_with(word, "/nvcc");
    is_trial = is_trial || strcmp(word, "-E") == 0 || strstr(word, "conftest") != NULL;
  }
  if (!has_source || is_trial) {
    return;
  }
  if (is_nvcc) {
    record[size++] = cubisect_end_of_command;
    record[size++] = 0;
    const long log = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    syscall(SYS_write, log, record, size);
    syscall(SYS_close, log);
  }
  if (getenv(CUBISECT_REFUSE_COMPILES) != NULL) {
    syscall(SYS_exit_group, 1);
  }
}
