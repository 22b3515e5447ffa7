#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "harness/git/repository.hpp"
#include "harness/inspect/kernel_source.hpp"
#include "harness/workspace/builder.hpp"

namespace cubisect::inspect {

/// The files that a compile reads and a build has made, by their paths in the slot.
using GeneratedFiles = std::map<std::filesystem::path, std::string>;

/// Stands for the slot's path in their text.
inline constexpr const char* any_slot = "\x1fslot";

/// A folder in which one thread makes a commit's sources ready for a compile, with no build. It is gone with this
/// object.
class ScratchSlot {
 public:
  ScratchSlot(const std::filesystem::path& repository, workspace::Options options, std::size_t number);
  ScratchSlot(const ScratchSlot&) = delete;
  ScratchSlot& operator=(const ScratchSlot&) = delete;
  ~ScratchSlot();

  /// For what a compile writes.
  [[nodiscard]] std::filesystem::path outputs() const { return slot_.folder / "outputs"; }

  /// The commit's sources, with the commands and generated files of another's build.
  [[nodiscard]] std::optional<KernelSource> borrow(const workspace::BuildRequest& commit, const KernelSource& like,
                                                   const GeneratedFiles& generated);

  /// The commit's own commands and generated files, from running its build until that comes to compile.
  /// `generated` stands in for those that it could not make.
  [[nodiscard]] std::optional<KernelSource> configure(workspace::BuildRequest commit, const KernelSource& like,
                                                      const GeneratedFiles& generated);

 private:
  [[nodiscard]] std::optional<Failure> run_steps(workspace::BuildRequest commit, std::size_t count);
  void fill_in(const KernelSource& source, const GeneratedFiles& generated) const;

  git::Repository repository_;
  workspace::Builder builder_;
  workspace::Slot slot_;
  process::Descriptor held_;
};

}  // namespace cubisect::inspect
