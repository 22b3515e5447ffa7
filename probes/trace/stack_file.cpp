#include "probes/trace/stack_file.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "harness/base/error.hpp"
#include "probes/trace/elf_file.hpp"
#include "probes/trace/mapped_file.hpp"

namespace cubisect::probes {
namespace {

void require_sound_stacks(bool holds) {
  if (!holds) {
    throw Error("left samples of its call stacks that are cut short or damaged",
                "check that the sampler and cubisect are of one release, and that the disk is sound and has room");
  }
}

template <typename Record>
Record take_front(std::string_view& bytes) {
  require_sound_stacks(bytes.size() >= sizeof(Record));
  Record record;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&record), sizeof record));
  return record;
}

class StackReader {
 public:
  StackFile read(std::string_view bytes) && {
    const stacks::Preamble& process = file_.process = take_front<stacks::Preamble>(bytes);
    require_sound_stacks(std::ranges::equal(process.magic, stacks::magic) && process.used >= sizeof process);
    if (process.used > stacks::capacity) {
      throw Error("left more samples of its call stacks than there is room for", "give it less work or fewer threads");
    }
    require_sound_stacks(process.used - sizeof process <= bytes.size());
    for (bytes = bytes.substr(0, process.used - sizeof process); !bytes.empty();) {
      const auto header = take_front<stacks::EntryHeader>(bytes);
      const std::size_t padded = (header.size + stacks::word_size - 1) / stacks::word_size * stacks::word_size;
      require_sound_stacks(padded <= bytes.size());
      if (header.kind == stacks::EntryKind::mapping) {
        add_mapping(bytes.substr(0, header.size));
      } else if (header.kind == stacks::EntryKind::sample) {
        add_sample(bytes.substr(0, header.size));
      } else {
        require_sound_stacks(header.kind == stacks::EntryKind::unfinished);
      }
      bytes.remove_prefix(padded);
    }
    return std::move(file_);
  }

 private:
  void add_mapping(std::string_view body) {
    const auto mapping = take_front<stacks::Mapping>(body);
    require_sound_stacks(mapping.start < mapping.end);
    // Whatever lay there has been unloaded.
    auto overlapping = mappings_.upper_bound(mapping.start);
    while (overlapping != mappings_.end() && overlapping->second.first.start < mapping.end) {
      overlapping = mappings_.erase(overlapping);
    }
    if (!body.empty()) {
      const StackFile::CodeFile code{std::string(body), mapping.file_size};
      const auto [number, is_new] = numbers_.try_emplace(code, file_.files.size());
      if (is_new) {
        file_.files.push_back(code);
      }
      mappings_[mapping.end] = {mapping, number->second};
    }
  }

  void add_sample(std::string_view body) {
    constexpr std::uint64_t longest_interval_ns = 1'000'000'000'000;
    StackFile::Stack& stack = file_.stacks.emplace_back();
    const stacks::StackSample& sample = stack.sample = take_front<stacks::StackSample>(body);
    require_sound_stacks(file_.process.started <= sample.due && sample.due <= sample.taken &&
                         sample.weight <= sample.taken - sample.due + longest_interval_ns &&
                         body.size() % stacks::word_size == 0);
    for (const std::uint64_t address : items_of<std::uint64_t>(body)) {
      const auto found = mappings_.upper_bound(address);
      if (found != mappings_.end() && found->second.first.start <= address) {
        const auto& [mapping, number] = found->second;
        stack.frames.push_back({number, address - mapping.start + mapping.offset});
      }
    }
  }

  StackFile file_;
  std::map<std::uint64_t, std::pair<stacks::Mapping, std::size_t>> mappings_;  ///< By their ends; with their files.
  std::map<StackFile::CodeFile, std::size_t> numbers_;
};

}  // namespace

StackFile read_stack_file(std::string_view bytes) { return StackReader().read(bytes); }

std::vector<StackFile> read_stack_files(const std::filesystem::path& folder) {
  std::vector<StackFile> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == stacks::file_extension) {
      files.push_back(read_stack_file(MappedFile(entry.path()).bytes()));
    }
  }
  return files;
}

}  // namespace cubisect::probes
