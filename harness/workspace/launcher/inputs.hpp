#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/process/file_log.hpp"

namespace cubisect::workspace::launcher {

/// The slot, and the name that compilers know it by. The two are equal where slots do not share objects.
struct SlotNames {
  std::string slot;
  std::string alias;

  [[nodiscard]] std::string aliased(std::string text) const;
};

/// All that earlier runs of one compile command read or looked for in vain, as a list for each run.
///
/// ccache checks only the files that the compiler's dependency file names. So each list has a *witness*: a file that is
/// added to those, and that exists only while all on the list is as it was.
class InputLists {
 public:
  /// `key` stands for the command, its folder and its environment.
  InputLists(SlotNames names, const std::filesystem::path& lists, const std::string& key);

  /// Makes the witnesses of the lists that hold now, and no others.
  void call_witnesses();
  /// Keeps the list of a compile that has just ended, and returns its witness.
  [[nodiscard]] std::filesystem::path add(const process::FileUses& uses);
  /// Returns a witness that no later compile will find.
  [[nodiscard]] std::filesystem::path add_unknown();

  /// A place for this compile's passing files.
  [[nodiscard]] const std::filesystem::path& scratch() const { return witnesses_; }

 private:
  [[nodiscard]] const std::string& state_of(const process::FileUse& use);
  std::filesystem::path make_witness(const std::string& name);

  SlotNames names_;
  std::filesystem::path lists_;
  std::filesystem::path witnesses_;
  std::map<std::string, std::string> states_;
};

}  // namespace cubisect::workspace::launcher
