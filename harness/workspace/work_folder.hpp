#pragma once

#include <filesystem>
#include <string_view>

#include "harness/git/repository.hpp"

namespace cubisect::workspace {

[[nodiscard]] std::filesystem::path work_dir_of(const std::filesystem::path& slot);

/// The file that says that a folder is ours.
inline constexpr std::string_view marker = ".cubisect-work";

/// Makes the folder and marks it as ours; returns its absolute path. Refuses, with nothing written, one where we would
/// overwrite or hide the user's files.
[[nodiscard]] std::filesystem::path claim_work_folder(const git::Repository& repository,
                                                      const std::filesystem::path& wanted);

/// Throws a site error if the slot, or the work folder around it, has been deleted. After something `failed`, it first
/// waits for a deletion that may be under way.
void require_intact(const std::filesystem::path& slot, bool failed);

/// What we or a build wrote after a deletion has made the folder anew. Without its mark, it would be refused as
/// foreign.
void restore_marker(const std::filesystem::path& folder) noexcept;

/// Has git ignore the whole folder, or just our part of one that we share. The caller holds the lock.
void hide_from_git(const std::filesystem::path& folder);

}  // namespace cubisect::workspace
