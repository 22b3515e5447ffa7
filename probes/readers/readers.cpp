#include "probes/readers/readers.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "harness/base/error.hpp"

namespace cubisect::probes {
namespace {

constexpr std::array formats{
    ReaderFormat{"ncu", "Nsight Compute's CSV: the details page, the raw page or a summary", read_ncu},
    ReaderFormat{"nsys", "Nsight Systems' SQLite export, or its kernel summary or GPU trace as CSV", read_nsys},
    ReaderFormat{"vtune", "VTune's hotspots report or summary", read_vtune},
    ReaderFormat{"uprof", "AMD uProf's report.csv", read_uprof},
    ReaderFormat{"gbench", "Google Benchmark's JSON", read_gbench},
    ReaderFormat{"nvbench", "NVBench's JSON", read_nvbench},
    ReaderFormat{"madgraph", "what madevent or check.exe prints", read_madgraph},
    ReaderFormat{"traccc", "what traccc's throughput programs print, or their --log-file", read_traccc},
    ReaderFormat{"o2", "what O2's standalone benchmark prints, or its timing CSV", read_o2},
    ReaderFormat{"o2-membench", "what O2's GPU memory benchmark prints", read_o2_membench},
    ReaderFormat{"grid", "what Grid's benchmarks and HMC programs print, or Benchmark_usqcd's CSV", read_grid},
};

/// The command that makes a readable file of this one; empty if none is known.
std::string export_command(const std::filesystem::path& path, std::string_view format) {
  const std::string extension = path.extension();
  if (extension == ".nsys-rep" || extension == ".qdrep") {
    return "nsys export --type sqlite " + path.string();
  }
  if (extension == ".ncu-rep") {
    return fmt::format("LC_ALL=C ncu --import {} --csv --print-units base > report.csv", path.string());
  }
  if (extension == ".gz") {
    return "gunzip --keep " + path.string();
  }
  std::error_code unreadable;
  const bool is_folder = std::filesystem::is_directory(path, unreadable);
  if (extension == ".vtune" || (is_folder && format == "vtune")) {
    return fmt::format("vtune -report hotspots -r {} -format csv -report-output hotspots.csv", path.string());
  }
  return is_folder && format == "uprof" ? "AMDuProfCLI report -i " + path.string() : "";
}

}  // namespace

std::span<const ReaderFormat> reader_formats() { return formats; }

const ReaderFormat& find_reader(std::string_view name) {
  std::string known;
  for (const ReaderFormat& format : formats) {
    if (format.name == name) {
      return format;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  throw Error(fmt::format("there is no format \"{}\"", name), "choose one of: " + known);
}

std::ifstream open_report(const std::string& path, std::string_view format) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    throw Error(fmt::format("cannot read {}: {}", path, std::strerror(errno)), "check the path");
  }
  if (const std::string command = export_command(path, format); !command.empty()) {
    throw Error(path + " is in a form that only its own tool reads",
                fmt::format("run `{}`, and give the file that it writes", command));
  }
  return stream;
}

}  // namespace cubisect::probes
