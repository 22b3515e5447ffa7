#include "harness/workspace/slot_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <sstream>
#include <tuple>

#include "harness/process/files.hpp"
#include "harness/process/lock.hpp"

namespace cubisect::workspace {

namespace fs = std::filesystem;

SlotPool::SlotPool(fs::path folder, std::size_t size) : folder_(std::move(folder)) {
  while (slots_.size() < size || fs::exists(next_folder())) {
    add_slot();
  }
}

// Paths of one length, since a program's layout, and so its speed, can depend on it.
fs::path SlotPool::next_folder() const { return folder_ / fmt::format("{:04}", slots_.size()); }

Slot& SlotPool::add_slot() {
  Slot& slot = slots_.emplace_back(Slot{.folder = next_folder()});
  read_stamp(slot);
  return slot;
}

Slot* SlotPool::find(const std::string& key) {
  const auto found = std::ranges::find_if(slots_, [&](const Slot& slot) { return slot.stamp.key == key; });
  return found != slots_.end() ? &*found : nullptr;
}

bool SlotPool::is_cold_build_cheap(const std::string& lineage) const {
  constexpr double negligible_seconds = 0.25;
  double cold = std::numeric_limits<double>::infinity();
  double incremental = 0;
  for (const Slot& slot : slots_) {
    if (slot.stamp.lineage == lineage && slot.stamp.cold_seconds > 0) {
      // The first one also had to fill the compiler's cache.
      cold = std::min(cold, slot.stamp.cold_seconds);
      incremental = std::max(incremental, slot.stamp.incremental_seconds);
    }
  }
  return incremental > 0 && cold <= 2 * incremental + negligible_seconds;
}

Slot& SlotPool::choose(const Stamp& wanted, bool incremental) {
  const bool prefers_free = incremental && is_cold_build_cheap(wanted.lineage);
  const auto reluctance = [&](const Slot& slot) {
    const bool continues = incremental && slot.stamp.lineage == wanted.lineage;
    return std::tuple(!slot.pin.expired(), slot.stamp.key != wanted.key, is_kept(slot),
                      prefers_free && !slot.stamp.key.empty(), !continues, slot.last_used);
  };
  const auto best = std::ranges::min_element(slots_, {}, reluctance);
  return best != slots_.end() && best->pin.expired() ? *best : add_slot();
}

bool SlotPool::has_spare() const {
  return std::ranges::any_of(slots_, [&](const Slot& slot) { return slot.pin.expired() && !is_kept(slot); });
}

Slot* SlotPool::at(const fs::path& folder) {
  const auto found = std::ranges::find(slots_, folder, &Slot::folder);
  return found != slots_.end() ? &*found : nullptr;
}

bool SlotPool::is_kept(const Slot& slot) const {
  return !slot.stamp.key.empty() && kept_.contains(slot.stamp.content_key);
}

process::Descriptor hold_slot(const fs::path& folder) {
  fs::create_directories(folder);
  return process::lock(folder / "lock");
}

void read_stamp(Slot& slot) {
  slot = {.folder = slot.folder, .pin = slot.pin};
  std::istringstream text(process::read_file(slot.folder / "stamp"));
  Stamp stamp;
  if (text >> stamp.key >> stamp.lineage >> stamp.site && fs::exists(slot.folder / "source") &&
      fs::exists(slot.folder / "build")) {
    text >> stamp.content_key >> stamp.cold_seconds >> stamp.incremental_seconds;
    slot.stamp = stamp;
    slot.last_used = fs::last_write_time(slot.folder / "stamp");
  }
}

void clear_stamp(Slot& slot) {
  fs::remove(slot.folder / "stamp");
  slot = {.folder = slot.folder};
}

void write_stamp(Slot& slot, const Stamp& stamp) {
  process::write_file(slot.folder / "stamp",
                      fmt::format("{}\n{}\n{}\n{}\n{} {}\n", stamp.key, stamp.lineage, stamp.site, stamp.content_key,
                                  stamp.cold_seconds, stamp.incremental_seconds));
  slot.stamp = stamp;
  slot.confirmed = true;
}

std::shared_ptr<const void> pin(Slot& slot) {
  slot.last_used = fs::file_time_type::clock::now();
  std::shared_ptr<const void> held = slot.pin.lock();
  if (!held) {
    slot.pin = held = std::make_shared<char>();
  }
  return held;
}

}  // namespace cubisect::workspace
