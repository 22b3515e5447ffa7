#include "harness/workspace/launcher/inputs.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "harness/base/digest.hpp"
#include "harness/base/text.hpp"
#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/file_state.hpp"
#include "harness/workspace/launcher/protocol.hpp"

namespace cubisect::workspace::launcher {
namespace {

namespace fs = std::filesystem;
using process::FileUse;

constexpr std::size_t most_lists = 32;
constexpr std::uintmax_t largest_outside_read = 1U << 20U;

std::vector<fs::path> newest_first(const fs::path& lists) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> by_time;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(lists, gone)) {
    by_time.emplace(entry.last_write_time(gone), entry.path());
  }
  std::vector<fs::path> paths;
  paths.reserve(by_time.size());
  for (const auto& entry : by_time) {
    paths.push_back(entry.second);
  }
  return paths;
}

std::string names_in(const std::string& path) {
  std::string names;
  std::error_code gone;
  for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(path, gone), {})) {
    names += entry.filename().native() + '/';
  }
  return long_digest(names);
}

}  // namespace

std::string SlotNames::aliased(std::string text) const { return replaced(std::move(text), slot, alias); }

InputLists::InputLists(SlotNames names, const fs::path& lists, const std::string& key)
    : names_(std::move(names)),
      lists_(lists / key.substr(0, 2) / key),
      witnesses_(fs::path(names_.alias) / folder / key) {}

const std::string& InputLists::state_of(const FileUse& use) {
  const auto [known, is_new] = states_.try_emplace(static_cast<char>(use.how) + use.path);
  if (!is_new) {
    return known->second;
  }
  const bool in_slot = process::lies_in(use.path, names_.alias);
  std::error_code gone;
  if (!in_slot && process::lies_in(use.path, names_.slot)) {
    // The compiler learnt the slot's own name, and may have put it into the object.
    return known->second = "only here " + file_state(use.path, std::numeric_limits<std::uintmax_t>::max());
  }
  if (use.how == FileUse::How::listed) {
    return known->second = names_in(use.path);
  }
  if (!use.takes_content()) {
    return known->second = fs::exists(use.path, gone) ? "there" : absent_state;
  }
  return known->second = file_state(use.path, in_slot ? std::numeric_limits<std::uintmax_t>::max()
                                              : use.how == FileUse::How::read ? largest_outside_read
                                                                              : 0);
}

fs::path InputLists::make_witness(const std::string& name) {
  process::write_file(witnesses_ / name, name);
  return witnesses_ / name;
}

void InputLists::call_witnesses() {
  process::remove_tree(witnesses_);
  fs::create_directories(witnesses_);
  for (const fs::path& list : newest_first(lists_)) {
    const std::string text = process::read_file(list);
    const auto holds = [&](const FileUse& use) { return state_of(use) == use.state; };
    // A list is named by its digest, so one that is half written is passed over.
    if (long_digest(text) == list.filename() && std::ranges::all_of(process::parse_uses(text), holds)) {
      make_witness(list.filename());
      std::error_code read_only;
      fs::last_write_time(list, fs::file_time_type::clock::now(), read_only);
    }
  }
}

fs::path InputLists::add(const process::FileUses& uses) {
  const auto normal = [&](const FileUse& use) -> std::string {
    return (fs::path(names_.aliased(use.path)) / "").lexically_normal().parent_path();
  };
  std::set<std::string> own_files;
  std::set<std::string> own_folders;  // nvcc lists /tmp to tidy up.
  for (const FileUse& use : uses) {
    if (use.how == FileUse::How::written) {
      own_files.insert(normal(use));
      own_folders.insert(fs::path(normal(use)).parent_path());
    }
  }
  const std::string ours = process::library_dir();
  std::set<FileUse> inputs;
  for (FileUse use : uses) {
    if ((use.how == FileUse::How::listed ? own_folders : own_files).contains(normal(use)) ||
        process::lies_in(use.path, ours)) {
      continue;
    }
    if (use.path.find("/./") != std::string::npos) {
      use.path = names_.aliased(use.path);
    }
    // One absent folder stands for the thousands of headers that were looked for in it.
    for (FileUse above = use; use.how == FileUse::How::missed; use = above) {
      above.path = fs::path(use.path).parent_path();
      if (state_of(above) != absent_state) {
        break;
      }
    }
    use.state = state_of(use);
    if (use.how == FileUse::How::missed && use.state != absent_state) {
      return add_unknown();  // Another step has made it meanwhile.
    }
    // What is gone by now was a temporary file.
    if (use.how == FileUse::How::missed || use.state != absent_state) {
      inputs.insert(std::move(use));
    }
  }
  const std::string text = process::to_text({inputs.begin(), inputs.end()});
  fs::create_directories(lists_);
  process::write_file(lists_ / long_digest(text), text);
  const std::vector<fs::path> lists = newest_first(lists_);
  for (std::size_t n = most_lists; n < lists.size(); ++n) {
    fs::remove(lists[n]);
  }
  return make_witness(long_digest(text));
}

fs::path InputLists::add_unknown() {
  std::random_device random;
  return make_witness("unknown-" + std::to_string(random()) + '-' + std::to_string(random()));
}

}  // namespace cubisect::workspace::launcher
