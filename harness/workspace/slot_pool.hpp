#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "harness/process/descriptor.hpp"

namespace cubisect::workspace {

/// What a slot holds. It is written once a build has ended well, and removed before anything in the slot changes.
struct Stamp {
  std::string key;      ///< Equal for builds that can stand in for each other. Empty: the slot holds nothing.
  std::string lineage;  ///< Equal for builds that differ only in their sources.
  std::string content_key;
  std::string site;                ///< What Site::state_in said when it was built.
  double cold_seconds = 0;         ///< Of the slot's last build from nothing.
  double incremental_seconds = 0;  ///< Of this build, if it went on from another.
};

struct Slot {
  std::filesystem::path folder;
  Stamp stamp;
  std::filesystem::file_time_type last_used = std::filesystem::file_time_type::min();
  std::weak_ptr<const void> pin;
  bool confirmed = false;  ///< This process has seen that the stamp's `site` still holds.
};

/// Decides which slot a build gets, and keeps the slots' stamps on disk.
class SlotPool {
 public:
  /// It has more than `size` slots where the folder has more already.
  SlotPool(std::filesystem::path folder, std::size_t size);

  /// The slot that holds this build, if any.
  [[nodiscard]] Slot* find(const std::string& key);
  /// The slot that is cheapest to lose; a new one if all are pinned. An incremental build prefers its own lineage,
  /// unless a slot is free and a cold build is known to cost less than overwriting a build and making it again.
  [[nodiscard]] Slot& choose(const Stamp& wanted, bool incremental);
  /// Whether `choose` would find a slot that is neither pinned nor kept.
  [[nodiscard]] bool has_spare() const;
  /// Null if it is none of the pool's.
  [[nodiscard]] Slot* at(const std::filesystem::path& folder);
  /// Slots are reused least recently used first, but those with these content keys last. Replaces the earlier set.
  void keep(std::set<std::string> content_keys) { kept_ = std::move(content_keys); }

 private:
  [[nodiscard]] std::filesystem::path next_folder() const;
  Slot& add_slot();
  [[nodiscard]] bool is_cold_build_cheap(const std::string& lineage) const;
  [[nodiscard]] bool is_kept(const Slot& slot) const;

  std::filesystem::path folder_;
  std::deque<Slot> slots_;
  std::set<std::string> kept_;
};

/// Waits until no other process, such as a job that is being cancelled, works in the slot.
[[nodiscard]] process::Descriptor hold_slot(const std::filesystem::path& folder);
/// Takes the stamp from the disk.
void read_stamp(Slot& slot);
void clear_stamp(Slot& slot);
void write_stamp(Slot& slot, const Stamp& stamp);
/// Marks the slot as just used, and keeps it from being chosen while the result lives.
[[nodiscard]] std::shared_ptr<const void> pin(Slot& slot);

}  // namespace cubisect::workspace
