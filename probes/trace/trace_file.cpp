#include "probes/trace/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <set>

#include "harness/base/error.hpp"
#include "probes/trace/faults.hpp"

namespace cubisect::probes {
namespace {

constexpr std::size_t block_size = 256 << 10;
constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

[[noreturn]] void throw_damaged() {
  throw Error("left a damaged trace",
              "check that the probe and cubisect are of one release, and that the disk is sound");
}

struct RawRecord {
  wire::Kind kind;
  std::string_view body;

  template <typename Record>
  [[nodiscard]] Record as() const {
    Record record;
    if (body.size() < sizeof record) {
      throw_damaged();
    }
    body.copy(reinterpret_cast<char*>(&record), sizeof record);
    return record;
  }

  template <typename Record>
  [[nodiscard]] std::string_view text_after(const Record& record) const {
    return body.substr(sizeof record);
  }
};

/// Takes the first record off `bytes`, if all of it is there.
std::optional<RawRecord> take_record(std::string_view& bytes) {
  wire::Header header;
  if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) < sizeof header ||
      bytes.size() < sizeof header + header.size) {
    return std::nullopt;
  }
  const RawRecord record{header.kind, bytes.substr(sizeof header, header.size)};
  bytes.remove_prefix(sizeof header + header.size);
  return record;
}

/// Appends up to `count` bytes, and returns whether there were any.
bool read_more(std::ifstream& file, std::string& bytes, std::size_t count) {
  const std::size_t had = bytes.size();
  bytes.resize(had + count);
  file.read(bytes.data() + had, static_cast<std::streamsize>(count));
  bytes.resize(had + file.gcount());
  return bytes.size() > had;
}

class RecordScanner {
 public:
  explicit RecordScanner(const std::filesystem::path& path) { trace_.path = path; }

  TraceFile scan() && {
    std::ifstream file(trace_.path, std::ios::binary);
    std::string bytes;
    read_more(file, bytes, wire::magic.size());
    if (!wire::magic.starts_with(bytes)) {
      throw_damaged();
    }
    std::uint64_t offset = bytes.size();
    for (bytes.clear(); read_more(file, bytes, block_size);) {
      const std::size_t used = scan_block(bytes, offset);
      bytes.erase(0, used);
      offset += used;
    }
    if (!ended_ || !bytes.empty()) {
      throw Error(
          "left an incomplete trace: a process that used CUDA ended by _exit, exec or a signal, or the disk is full",
          "let each such process return from main or call exit, wait for those in the background, and leave out nsys");
    }
    if (!trace_.stages.is_whole()) {
      throw_damaged();
    }
    if (untimed_ > 0) {
      throw Error(fmt::format("left {} of its launches or copies without times", untimed_),
                  "synchronise before the program ends, check its kernels for errors, and leave some GPU memory free");
    }
    return std::move(trace_);
  }

 private:
  /// Returns the size of the whole records in `bytes`.
  std::size_t scan_block(std::string_view bytes, std::uint64_t offset) {
    earliest_ = never;
    std::size_t used = 0;
    for (std::string_view rest = bytes; const auto record = take_record(rest); used = bytes.size() - rest.size()) {
      if (ended_) {
        throw_damaged();
      }
      scan_record(*record, offset + used);
    }
    if (earliest_ != never) {
      trace_.blocks.push_back({offset, used, earliest_});
    }
    return used;
  }

  void scan_record(const RawRecord& raw, std::uint64_t offset) {
    switch (raw.kind) {
      case wire::Kind::launch:
        if (raw.as<wire::Launch>().shape >= trace_.shape_index.size()) {
          throw_damaged();
        }
        return note_interval(raw.as<wire::Launch>());
      case wire::Kind::copy:
        return note_interval(raw.as<wire::Copy>());
      case wire::Kind::memory:
        return note_time(raw.as<wire::Memory>().time);
      case wire::Kind::marker:
        return note_time(raw.as<wire::Marker>().time);
      case wire::Kind::call:
        return note_time(raw.as<wire::Call>().time);
      case wire::Kind::host_span:
        return note_time(raw.as<wire::HostSpan>().start);
      case wire::Kind::shape:
        return add_shape(raw);
      case wire::Kind::start:
        trace_.start = raw.as<wire::Start>();
        return;
      case wire::Kind::end:
        ended_ = raw.as<wire::End>().offset == offset;
        return;
      case wire::Kind::fault:
        throw_fault(raw.as<wire::Fault>(), raw.text_after(raw.as<wire::Fault>()));
      case wire::Kind::device: {
        const auto device = raw.as<wire::Device>();
        trace_.devices[device.id] = {device, std::string(raw.text_after(device))};
        return;
      }
      case wire::Kind::code: {
        const auto code = raw.as<wire::Code>();
        trace_.code[std::string(raw.text_after(code))][code.hash] = code;
        return;
      }
      case wire::Kind::traits: {
        const auto traits = raw.as<wire::Traits>();
        trace_.traits[std::string(raw.text_after(traits))] = traits;
        return;
      }
      case wire::Kind::sample: {
        const auto sample = raw.as<wire::Sample>();
        trace_.samples.emplace_back(raw.text_after(sample), sample);
        return;
      }
      case wire::Kind::module_kernel:
        return add_pc_record<wire::ModuleKernel>(raw);
      case wire::Kind::pc_function:
        return add_pc_record<wire::PcFunction>(raw);
      case wire::Kind::stall_name:
        return add_pc_record<wire::StallName>(raw);
      case wire::Kind::pc_count:
        return add_pc_record<wire::PcCount>(raw);
      case wire::Kind::pc_totals:
        return add_pc_record<wire::PcTotals>(raw);
    }
    if (!trace_.stages.add(raw.kind, raw.body)) {
      throw_damaged();
    }
  }

  template <typename Record>
  void add_pc_record(const RawRecord& raw) {
    const auto record = raw.as<Record>();
    if (!trace_.pc.add(record, raw.text_after(record))) {
      throw_damaged();
    }
  }

  void add_shape(const RawRecord& raw) {
    const auto shape = raw.as<wire::Shape>();
    if (shape.symbol > trace_.symbols.size()) {
      throw_damaged();
    }
    if (shape.symbol == trace_.symbols.size()) {
      trace_.symbols.emplace_back(raw.text_after(shape));
    }
    const auto [known, is_new] = shapes_.try_emplace(shape, trace_.shapes.size());
    if (is_new) {
      trace_.shapes.push_back(shape);
    }
    trace_.shape_index.push_back(known->second);
  }

  template <typename Interval>
  void note_interval(const Interval& interval) {
    untimed_ += interval.start == 0 || interval.end < interval.start ? 1 : 0;
    note_time(interval.start);
  }

  void note_time(std::uint64_t time) { earliest_ = std::min(earliest_, time); }

  TraceFile trace_;
  std::map<wire::Shape, std::uint32_t> shapes_;
  std::uint64_t earliest_ = never;
  std::uint64_t untimed_ = 0;
  bool ended_ = false;
};

void load_block(const TraceFile& trace, const TraceFile::Block& block, std::size_t process,
                std::set<std::string>& names, std::vector<TimedRecord>& records) {
  std::ifstream file(trace.path, std::ios::binary);
  std::string bytes;
  file.seekg(static_cast<std::streamoff>(block.offset));
  if (!read_more(file, bytes, block.size) || bytes.size() != block.size) {
    throw_damaged();
  }
  for (std::string_view rest = bytes; const auto raw = take_record(rest);) {
    if (raw->kind == wire::Kind::launch) {
      records.push_back({raw->as<wire::Launch>().start, process, raw->as<wire::Launch>()});
    } else if (raw->kind == wire::Kind::copy) {
      records.push_back({raw->as<wire::Copy>().start, process, raw->as<wire::Copy>()});
    } else if (raw->kind == wire::Kind::memory) {
      records.push_back({raw->as<wire::Memory>().time, process, raw->as<wire::Memory>()});
    } else if (raw->kind == wire::Kind::call) {
      records.push_back({raw->as<wire::Call>().time, process, raw->as<wire::Call>()});
    } else if (raw->kind == wire::Kind::marker) {
      const auto marker = raw->as<wire::Marker>();
      records.push_back({marker.time, process, NamedMarker{marker, &*names.emplace(raw->text_after(marker)).first}});
    } else if (raw->kind == wire::Kind::host_span) {
      const auto span = raw->as<wire::HostSpan>();
      records.push_back({span.start, process, NamedSpan{span, &*names.emplace(raw->text_after(span)).first}});
    }
  }
}

}  // namespace

std::vector<TraceFile> scan_traces(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == wire::file_extension) {
      paths.insert(entry.path());
    }
  }
  std::vector<TraceFile> traces;
  traces.reserve(paths.size());
  for (const auto& path : paths) {
    traces.push_back(RecordScanner(path).scan());
  }
  return traces;
}

void walk_in_time_order(std::span<const TraceFile> files, const std::function<void(const TimedRecord&)>& visit) {
  std::multimap<std::uint64_t, std::pair<std::size_t, TraceFile::Block>> blocks;
  for (std::size_t process = 0; process < files.size(); ++process) {
    for (const TraceFile::Block& block : files[process].blocks) {
      blocks.emplace(block.earliest, std::pair(process, block));
    }
  }
  std::set<std::string> names;
  std::vector<TimedRecord> pending;
  for (auto next = blocks.begin(); next != blocks.end();) {
    const auto& [process, block] = (next++)->second;
    const auto held = std::ssize(pending);
    load_block(files[process], block, process, names, pending);
    const auto is_earlier = [](const TimedRecord& one, const TimedRecord& other) { return one.time < other.time; };
    if (!std::is_sorted(pending.begin() + held, pending.end(), is_earlier)) {
      std::stable_sort(pending.begin() + held, pending.end(), is_earlier);
    }
    std::inplace_merge(pending.begin(), pending.begin() + held, pending.end(), is_earlier);

    const auto settled =
        next == blocks.end() ? pending.end() : std::ranges::lower_bound(pending, next->first, {}, &TimedRecord::time);
    std::for_each(pending.begin(), settled, std::cref(visit));
    pending.erase(pending.begin(), settled);
  }
}

}  // namespace cubisect::probes
