#include "harness/gpu/card_lock.hpp"

#include <fmt/format.h>

#include "flags/recipe.hpp"
#include "harness/base/error.hpp"
#include "harness/process/lock.hpp"
#include "harness/process/variable.hpp"

namespace cubisect::gpu {
namespace {

constexpr std::string_view name_start = "cubisect-lock-";

/// Not $TMPDIR, which differs from one user or job to the next.
std::filesystem::path lock_folder() {
  const std::string chosen = process::variable("CUBISECT_LOCK_DIR");
  return chosen.empty() ? "/tmp" : chosen;
}

}  // namespace

process::Descriptor hold_card(const Machine& machine, const std::function<void(const std::string&)>& note) {
  if (machine.gpu_uuid.empty()) {
    return process::Descriptor();
  }
  try {
    return process::lock(lock_folder() / fmt::format("{}{}", name_start, flags::safe_name(machine.gpu_uuid)),
                         [&](const std::string& holder) {
                           note(fmt::format("waiting for the {}, which is held by {}", machine.gpu_model, holder));
                         });
  } catch (const std::system_error& error) {
    throw site_error(error.what(), "set CUBISECT_LOCK_DIR to a folder that all users of this GPU can write in");
  }
}

process::Descriptor wait_for_card(const std::function<void(const std::string&)>& note) {
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(lock_folder(), no_folder)) {
    if (entry.path().filename().string().starts_with(name_start) && process::is_locked(entry.path())) {
      return hold_card(describe_machine(), note);
    }
  }
  return process::Descriptor();
}

}  // namespace cubisect::gpu
