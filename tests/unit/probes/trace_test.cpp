#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "harness/base/error.hpp"
#include "probes/trace/interpret.hpp"

namespace cubisect::probes {
namespace {

namespace fs = std::filesystem;

class Trace : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  static std::string recorded(const std::string& name) {
    std::ostringstream bytes;
    bytes << std::ifstream("fixtures/traces/" + name + "/kernels/0.trace", std::ios::binary).rdbuf();
    return bytes.str();
  }

  template <typename Record>
  static void append(std::string& bytes, const Record& record, const std::string& text = "") {
    const wire::Header header{Record::kind, static_cast<std::uint16_t>(sizeof record + text.size())};
    bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
    bytes.append(reinterpret_cast<const char*>(&record), sizeof record).append(text);
  }

  static std::string begun() {
    std::string bytes(wire::magic);
    append(bytes, wire::Start{.rank = -1});
    append(bytes, wire::Shape{}, "fit");
    return bytes;
  }

  static std::string ended(std::string bytes) {
    append(bytes, wire::End{bytes.size()});
    return bytes;
  }

  Profile read(const std::string& bytes) const {
    fs::remove(folder_ / "one.trace");
    std::ofstream(folder_ / "one.trace", std::ios::binary) << bytes;
    return interpret_traces(scan_traces(folder_), {.nvtx = true});
  }

  /// Empty if the trace gives a Profile.
  std::string complaint(const std::string& bytes) const {
    try {
      read(bytes);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / ("cubisect-trace-test-" + std::to_string(getpid()));
  std::mt19937_64 random_{20240607};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

TEST_F(Trace, CutAtAnyByteReadsAsIncomplete) {
  for (const char* name : {"workload", "collect"}) {
    const std::string whole = recorded(name);
    ASSERT_EQ(complaint(whole), "");
    for (std::size_t size = 0; size < whole.size(); ++size) {
      ASSERT_THAT(complaint(whole.substr(0, size)), testing::HasSubstr("incomplete")) << name << " cut to " << size;
    }
  }
}

TEST_F(Trace, CutBesideAWholeOneStillVoidsTheRun) {
  std::ofstream(folder_ / "other.trace", std::ios::binary) << recorded("workload");
  EXPECT_THAT(complaint(""), testing::HasSubstr("incomplete"));
}

TEST_F(Trace, WithBytesLostInTheMiddleOrAddedAtTheEndGivesNoProfile) {
  const std::string whole = recorded("workload");
  const std::size_t launch_size = sizeof(wire::Header) + sizeof(wire::Launch);
  for (std::size_t from = 0; from + launch_size <= whole.size(); from += 3) {
    ASSERT_NE(complaint(std::string(whole).erase(from, launch_size)), "") << from;
  }
  EXPECT_NE(complaint(whole + "x"), "");
}

TEST_F(Trace, WithRandomDamageGivesAnErrorOrFiniteFigures) {
  const std::string whole = recorded("collect");
  for (int trial = 0; trial < 1500; ++trial) {
    std::string bytes = whole;
    bytes[random_() % bytes.size()] = static_cast<char>(random_());
    try {
      for (const auto& [path, metric] : read(bytes).metrics) {
        ASSERT_TRUE(std::isfinite(metric.value)) << path;
      }
    } catch (const Error& error) {
      ASSERT_NE(error.remedy, "");
    }
  }
}

TEST_F(Trace, GivesTheSameUnionWhateverTheOrderOfItsRecords) {
  // Enough launches for several blocks.
  std::vector<wire::Launch> launches;
  std::vector<bool> covered(400'000);
  for (int n = 0; n < 30'000; ++n) {
    const std::uint64_t start = 1 + random_() % (covered.size() - 50);
    launches.push_back({start, start + random_() % 40});
    std::fill_n(covered.begin() + static_cast<long>(start), launches.back().end - start, true);
  }
  for (const std::size_t sorted_stretch : {1, 9'000, 30'000}) {
    std::ranges::shuffle(launches, random_);
    std::string bytes = begun();
    for (std::size_t from = 0; from < launches.size(); from += sorted_stretch) {
      const auto stretch = std::span(launches).subspan(from, std::min(sorted_stretch, launches.size() - from));
      std::ranges::sort(stretch, {}, [](const wire::Launch& launch) { return launch.start; });
      std::ranges::for_each(stretch, [&](const wire::Launch& launch) { append(bytes, launch); });
    }
    const Metrics metrics = read(ended(bytes)).metrics;
    EXPECT_EQ(metrics.at("gpu/launches").value, launches.size());
    EXPECT_EQ(metrics.at("gpu/busy").value, std::count(covered.begin(), covered.end(), true));
  }
}

TEST_F(Trace, NamesEachWayOfLosingRecords) {
  const auto with = [&](const auto& record) {
    std::string bytes = begun();
    append(bytes, wire::Launch{10, 20});
    append(bytes, record);
    return complaint(ended(bytes));
  };
  using testing::HasSubstr;
  EXPECT_THAT(with(wire::Launch{0, 0}), HasSubstr("without times"));
  EXPECT_THAT(with(wire::Launch{30, 0}), HasSubstr("without times"));
  EXPECT_THAT(with(wire::Copy{30, 29}), HasSubstr("without times"));
  EXPECT_THAT(with(wire::Fault{wire::Problem::dropped, 7}), HasSubstr("lost 7 records"));
  EXPECT_THAT(with(wire::Fault{wire::Problem::detached, 8}), HasSubstr("failure in CUPTI"));
  EXPECT_THAT(with(wire::Fault{wire::Problem::unreturned, 0}), HasSubstr("another CUPTI client"));
  EXPECT_THAT(with(wire::Fault{wire::Problem::refused, 39}), HasSubstr("another CUPTI client"));
  EXPECT_THAT(with(wire::Fault{wire::Problem::counters, 35}), HasSubstr("may not read the GPU's counters"));
  EXPECT_THAT(complaint(ended(begun())), HasSubstr("launched no kernel"));
}

}  // namespace
}  // namespace cubisect::probes
