// The part of the preloaded library that keeps a command from changing anything outside one folder, through Landlock.
// The numbers are the kernel's, whose headers may be older than Landlock.

#include <linux/fcntl.h>
#include <linux/prctl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "harness/process/file_log/protocol.h"

long syscall(long number, ...);
char* getenv(const char* name);
int strcmp(const char* one, const char* other);

enum { create_ruleset = 444, add_rule = 445, restrict_self = 446 };
enum { ask_version = 1, path_beneath = 1 };
/// To write a file; to remove or make one of any kind; from version 2, to move one; from version 3, to truncate one.
enum { may_write = 1 << 1, may_remove_or_make = 0x1ff << 4, may_move = 1 << 13, may_truncate = 1 << 14 };

static int allow(long ruleset, const char* folder, uint64_t rights) {
  const struct __attribute__((packed)) {
    uint64_t rights;
    int32_t folder;
  } rule = {rights, (int32_t)syscall(SYS_openat, AT_FDCWD, folder, O_PATH | O_CLOEXEC)};
  const long result = syscall(add_rule, ruleset, path_beneath, &rule, 0);
  syscall(SYS_close, rule.folder);
  return result == 0;
}

__attribute__((constructor)) static void confine(void) {
  char* folder = getenv(CUBISECT_CONFINE);
  char name[16] = "";
  // The guard, which starts the command, has yet to open its log.
  if (folder == NULL || folder[0] != '/' || syscall(SYS_prctl, PR_GET_NAME, name) != 0 ||
      strcmp(name, "cubisect-guard") == 0) {
    return;
  }
  const long version = syscall(create_ruleset, NULL, (size_t)0, ask_version);
  const uint64_t rights =
      may_write | may_remove_or_make | (version >= 2 ? may_move : 0) | (version >= 3 ? may_truncate : 0);
  const long ruleset = syscall(create_ruleset, &rights, sizeof rights, 0);
  if (!allow(ruleset, folder, rights) || !allow(ruleset, "/dev/null", may_write) ||
      syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 || syscall(restrict_self, ruleset, 0) != 0) {
    syscall(SYS_exit_group, 1);
  }
  syscall(SYS_close, ruleset);
  // Children inherit the limit, and the kernel stacks only a few of them.
  folder[0] = '-';
}
