#include <fmt/format.h>

#include <array>

#include "flags/places.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/git/objects.hpp"

// As it starts, a libgit2 that is built with mbedTLS has it parse all of the system's certificates. We open no
// connection, and no option turns that off, so this stands in for mbedTLS's function and reads nothing.
extern "C" int mbedtls_x509_crt_parse_file(void* /*chain*/, const char* /*path*/) { return 0; }

namespace cubisect::git {
namespace {

namespace fs = std::filesystem;

/// libgit2 before 1.6 does not understand `safe.directory = *`, which containers and CI jobs often set.
bool user_trusts_every_folder() {
  const auto config = acquire(git_config_free, git_config_open_default);
  const auto values = acquire(git_config_iterator_free, git_config_multivar_iterator_new, config.get(),
                              "safe.directory", static_cast<const char*>(nullptr));
  bool trusted = false;
  for (git_config_entry* entry = nullptr; git_config_next(&entry, values.get()) == 0;) {
    const std::string_view value = entry->value != nullptr ? entry->value : "";
    trusted = value == "*" || (trusted && !value.empty());
  }
  return trusted;
}

bool start_libgit2() {
  check(git_libgit2_init());
  // None of these changes how objects and references are read.
  std::array harmless{"worktreeconfig", "partialclone", "preciousobjects", "relativeworktrees"};
  check(git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, harmless.data(), harmless.size()));
  // Hashing each object again would double the time of a walk; zlib's checksum still finds damage.
  check(git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0));
  // Our own graph remembers the parents, and keeping every commit of a long history costs more than reading a few
  // again.
  check(git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_COMMIT, std::size_t{0}));
  if (user_trusts_every_folder()) {
    check(git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0));
  }
  return true;
}

fs::path root_above(const fs::path& folder) {
  fs::path start = fs::canonical(folder);
  for (fs::path root = start; root.has_relative_path(); root = root.parent_path()) {
    if (fs::exists(root / ".git") || (fs::exists(root / "HEAD") && fs::exists(root / "objects"))) {
      return root;
    }
  }
  return start;
}

Error refusal(int status, const fs::path& folder) {
  const std::string fault = last_fault();
  const auto mentions = [&](std::string_view word) { return fault.find(word) != std::string::npos; };
  // libgit2 1.5 reports only that `safe.directory` is not set, if it is not.
  if (status == GIT_EOWNER || mentions("'safe.directory'")) {
    const std::string root = root_above(folder);
    return {fmt::format("the repository at {} belongs to another user", root),
            fmt::format("if you trust it, run `git config --global --add safe.directory {}`", shell_word(root))};
  }
  if (mentions("objectformat") || mentions("object format")) {
    return {fmt::format("the repository at {} uses SHA-256, which libgit2 cannot read", folder.string()),
            "make a SHA-1 copy with `git init --object-format=sha1 ../sha1-copy && git fast-export --all | "
            "git -C ../sha1-copy fast-import`, and pass --repo ../sha1-copy"};
  }
  if (mentions("refstorage")) {
    return {fmt::format("the repository at {} uses reftable, which libgit2 cannot read", folder.string()),
            "run `git refs migrate --ref-format=files`"};
  }
  if (status == GIT_ENOTFOUND) {
    return {fmt::format("{} is not in a git repository", folder.string()),
            "run cubisect inside one, or name one with --repo DIR"};
  }
  return {fmt::format("cannot open the repository at {}: {}", folder.string(), fault),
          "see whether `git status` works there, or try a fresh `git clone` of it"};
}

}  // namespace

Handle<git_repository> open_repository(const fs::path& folder) {
  [[maybe_unused]] static const bool started = start_libgit2();
  const fs::path absolute = fs::absolute(folder.empty() ? "." : folder).lexically_normal();
  git_repository* opened = nullptr;
  if (const int status = git_repository_open_ext(&opened, absolute.c_str(), 0, nullptr); status < 0) {
    throw refusal(status, absolute);
  }
  return {opened, git_repository_free};
}

}  // namespace cubisect::git
