#include "harness/git/split_diff.hpp"

#include <algorithm>
#include <climits>

#include "harness/git/patch.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/git/trees.hpp"

namespace cubisect::git {
namespace {

Handle<git_diff> diff_with_renames(const Objects& objects, const std::string& before, const std::string& after,
                                   std::uint32_t context, std::uint32_t flags) {
  git_diff_options options = GIT_DIFF_OPTIONS_INIT;
  options.context_lines = context;
  options.flags = flags | GIT_DIFF_INDENT_HEURISTIC;
  // The user's configuration may ask for others, which `git apply` would not take.
  options.old_prefix = "a/";
  options.new_prefix = "b/";
  auto diff =
      acquire(git_diff_free, git_diff_tree_to_tree, objects.handle(), objects.tree(objects.tree_of(before)).get(),
              objects.tree(objects.tree_of(after)).get(), &options);
  git_diff_find_options renames = GIT_DIFF_FIND_OPTIONS_INIT;
  renames.flags = GIT_DIFF_FIND_RENAMES;
  check(git_diff_find_similar(diff.get(), &renames));
  return diff;
}

std::string text_of(git_patch* patch) {
  git_buf buffer = GIT_BUF_INIT;
  const Handle<git_buf> owner(&buffer, git_buf_dispose);
  check(git_patch_to_buf(&buffer, patch));
  return {buffer.ptr, buffer.size};
}

FileEdits::Edit version_of(const git_diff_file& file) { return {file.mode, file.mode == 0 ? "" : to_hex(file.id)}; }

std::vector<Hunk> changed_lines(git_patch* patch, const Hunk& of_file) {
  std::vector<Hunk> hunks(git_patch_num_hunks(patch), of_file);
  for (std::size_t n = 0; n < hunks.size(); ++n) {
    const git_diff_hunk* header = nullptr;
    std::size_t count = 0;
    check(git_patch_get_hunk(&header, &count, patch, n));
    Hunk& hunk = hunks[n];
    std::tie(hunk.start, hunk.lines, hunk.old_start, hunk.old_lines) =
        std::tie(header->new_start, header->new_lines, header->old_start, header->old_lines);
    for (std::size_t number = 0; number < count; ++number) {
      const git_diff_line* line = nullptr;
      check(git_patch_get_line_in_hunk(&line, patch, n, number));
      if (line->origin == GIT_DIFF_LINE_ADDITION || line->origin == GIT_DIFF_LINE_DELETION) {
        (line->origin == GIT_DIFF_LINE_ADDITION ? hunk.added : hunk.removed).append(line->content, line->content_len);
      }
    }
  }
  return hunks;
}

std::vector<Hunk> hunks_of(git_patch* patch) {
  const git_diff_delta& delta = *git_patch_get_delta(patch);
  const Hunk of_file{.file = delta.new_file.path, .old_file = delta.old_file.path};
  std::vector<Hunk> hunks = changed_lines(patch, of_file);
  const auto add = [&](HunkKind kind) { hunks.insert(hunks.begin(), of_file)->kind = kind; };
  if (delta.old_file.mode == GIT_FILEMODE_COMMIT || delta.new_file.mode == GIT_FILEMODE_COMMIT) {
    hunks.clear();
    add(HunkKind::submodule);
    hunks.front().removed = version_of(delta.old_file).id;
    hunks.front().added = version_of(delta.new_file).id;
  } else if (delta.status == GIT_DELTA_ADDED || delta.status == GIT_DELTA_DELETED) {
    hunks.resize(1, of_file);
    hunks.front().kind = delta.status == GIT_DELTA_ADDED ? HunkKind::added_file : HunkKind::removed_file;
  } else {
    if (hunks.empty() && git_oid_equal(&delta.old_file.id, &delta.new_file.id) == 0) {
      add(HunkKind::binary);
    }
    if (delta.old_file.mode != delta.new_file.mode) {
      add(HunkKind::mode);
    }
    if (delta.status == GIT_DELTA_RENAMED) {
      add(HunkKind::renamed_file);
    }
  }
  return hunks;
}

using EditedFiles = std::map<std::string, FileEdits::Edit>;

/// The path and commit of the submodule that holds `path`, once the edits are made.
std::optional<std::pair<std::string, std::string>> submodule_above(const Objects& store, const std::string& commit,
                                                                   const EditedFiles& files, const std::string& path) {
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    std::string above = path.substr(0, slash);
    if (const auto edited = files.find(above); edited != files.end()) {
      if (edited->second.mode == GIT_FILEMODE_COMMIT) {
        return std::pair(std::move(above), edited->second.id);
      }
    } else if (const auto entry = store.find(commit, above); entry && entry->is_submodule()) {
      return std::pair(std::move(above), entry->id);
    }
  }
  return std::nullopt;
}

/// An edit inside a submodule makes a commit there too.
std::string commit_files(Objects& top, Objects& store, const std::string& onto, const EditedFiles& files) {
  TreeEdits entries;
  std::map<std::pair<std::string, std::string>, EditedFiles> inner;
  for (const auto& [path, file] : files) {
    if (const auto module = submodule_above(store, onto, files, path); module && top.submodules().has(module->second)) {
      inner[*module][path.substr(module->first.size() + 1)] = file;
    } else {
      entries[path] = {
          .mode = static_cast<git_filemode_t>(file.mode),
          .id = file.mode != 0 && file.id.empty() ? store.remember(GIT_OBJECT_BLOB, file.content) : file.id};
    }
  }
  for (const auto& [module, edits] : inner) {
    entries[module.first] = {.mode = GIT_FILEMODE_COMMIT,
                             .id = commit_files(top, top.submodules(), module.second, edits)};
  }
  return commit_on(store, onto, edit_tree(store, store.tree_of(onto), entries), "Some hunks undone");
}

}  // namespace

SplitDiff::SplitDiff(const Repository& repository, const std::string& before, const std::string& after)
    : repository_(repository),
      before_(before),
      after_(after),
      start_{repository.is_worktree(after) ? std::string(worktree_revision) : after} {
  split();
}

SplitDiff::SplitDiff(const Repository& repository, const std::string& before, const std::string& after,
                     std::string folder, FileEdits outer)
    : repository_(repository), before_(before), after_(after), folder_(std::move(folder)), start_(std::move(outer)) {
  start_.files[folder_.substr(0, folder_.size() - 1)] = {GIT_FILEMODE_COMMIT, after};
  split();
  for (Hunk& hunk : hunks_) {
    hunk.file.insert(0, folder_);
    hunk.old_file.insert(0, folder_);
  }
}

Objects& SplitDiff::objects() const {
  return is_of_submodule() ? repository_.objects().submodules() : repository_.objects();
}

void SplitDiff::split() {
  const auto diff = diff_with_renames(objects(), before_, after_, 0, 0);
  for (std::size_t n = 0; n < git_diff_num_deltas(diff.get()); ++n) {
    const auto patch = acquire(git_patch_free, git_patch_from_diff, diff.get(), n);
    const git_diff_delta& delta = *git_patch_get_delta(patch.get());
    const std::size_t first = hunks_.size();
    std::ranges::move(hunks_of(patch.get()), std::back_inserter(hunks_));
    files_.push_back({version_of(delta.old_file), version_of(delta.new_file), first, hunks_.size()});
  }
}

std::string SplitDiff::text_with(const ChangedFile& file, const std::vector<bool>& kept) const {
  const std::string newer = objects().content(file.after.id);
  std::string text;
  std::size_t at = 0;
  int line = 1;
  const auto take_up_to = [&](int end) {
    const std::size_t start = at;
    for (; line < end && at < newer.size(); ++line) {
      at = std::min(newer.find('\n', at), newer.size() - 1) + 1;
    }
    return newer.substr(start, at - start);
  };
  for (std::size_t n = file.first; n < file.end; ++n) {
    if (const Hunk& hunk = hunks_[n]; !kept[n] && hunk.kind == HunkKind::lines) {
      text += take_up_to(hunk.start + (hunk.lines == 0 ? 1 : 0)) + hunk.removed;
      take_up_to(line + hunk.lines);
    }
  }
  return text + take_up_to(INT_MAX);
}

FileEdits SplitDiff::edits(const std::vector<bool>& kept) const {
  FileEdits edits = start_;
  for (const ChangedFile& changed : files_) {
    std::optional<std::string> path;
    FileEdits::Edit file = changed.after;
    for (std::size_t n = changed.first; n < changed.end; ++n) {
      const Hunk& hunk = hunks_[n];
      if (kept[n]) {
        continue;
      }
      path = path.value_or(hunk.file);
      if (hunk.kind == HunkKind::renamed_file) {
        edits.files.try_emplace(hunk.file);
        path = hunk.old_file;
      } else if (hunk.kind == HunkKind::mode) {
        file.mode = changed.before.mode;
      } else if (hunk.kind == HunkKind::binary) {
        file.id = changed.before.id;
      } else if (hunk.kind != HunkKind::lines) {
        file = changed.before;
      } else if (!file.id.empty()) {
        file = {file.mode, "", text_with(changed, kept)};
      }
    }
    // A file that became a link is removed and added under one path, and what is put back must win.
    if (path && (file.mode != 0 || !edits.files.contains(*path))) {
      edits.files[*path] = std::move(file);
    }
  }
  return edits;
}

std::string commit_edits(const Repository& repository, const FileEdits& edits) {
  return commit_files(repository.objects(), repository.objects(), repository.resolve(edits.onto), edits.files);
}

std::string SplitDiff::patch_to(const std::string& edited) const {
  // A pinned dependency has no entry where it is at the version that its pin names. That is then the older one.
  const std::string target = is_of_submodule() ? repository_.submodule_at(edited, folder_).value_or(before_) : edited;
  const auto diff = diff_with_renames(objects(), after_, target, 3, GIT_DIFF_SHOW_BINARY);
  std::string text;
  for (std::size_t n = 0; n < git_diff_num_deltas(diff.get()); ++n) {
    text += text_of(acquire(git_patch_free, git_patch_from_diff, diff.get(), n).get());
  }
  return text;
}

bool applies_at(const Repository& repository, const std::string& before, const std::string& after,
                const std::string& other) try {
  const Objects& objects = repository.objects();
  const auto diff = diff_with_renames(objects, before, after, 3, 0);
  for (std::size_t n = 0; n < git_diff_num_deltas(diff.get()); ++n) {
    const auto patch = acquire(git_patch_free, git_patch_from_diff, diff.get(), n);
    const git_diff_delta& delta = *git_patch_get_delta(patch.get());
    const auto there = objects.find(other, delta.old_file.path);
    if (delta.status == GIT_DELTA_RENAMED && objects.find(other, delta.new_file.path)) {
      return false;
    }
    if (there == objects.find(before, delta.old_file.path)) {
      continue;
    }
    // libgit2's own apply wants each hunk at its very line, which git does not.
    if (!there || !there->is_blob() || delta.status == GIT_DELTA_ADDED || delta.status == GIT_DELTA_DELETED ||
        (delta.flags & GIT_DIFF_FLAG_BINARY) != 0) {
      return false;
    }
    std::ignore = apply_hunks(parse_patch(text_of(patch.get())).front(), objects.content(there->id));
  }
  return true;
} catch (const SnapshotError&) {
  return false;
}

}  // namespace cubisect::git
