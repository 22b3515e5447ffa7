#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "harness/base/error.hpp"
#include "probes/timers/metrics.hpp"

namespace cubisect::probes {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// As the first release writes it. Programs that were built then must always be readable.
const std::string first_release =
    "cubisect timers 1\n"
    "process clock=counter forced=0\n"
    "started\n"
    "timer path=all calls=1 items=0 time=1000 self=400 unstopped=0 unstarted=0\n"
    "timer path=all/a%20b%2F*%25 calls=3 items=12 time=600 self=600 unstopped=0 unstarted=0\n"
    "uncovered time=50\n"
    "end timers=2\n";

TimerRecord parsed(const std::string& text) {
  std::istringstream stream(text);
  return read_timer_record(stream, "1.timers");
}

std::string edited(const std::string& from, const std::string& to) {
  return std::string(first_release).replace(first_release.find(from), from.size(), to);
}

Profile profile_of(const std::vector<TimerRecord>& records) {
  Profile profile;
  add_timers(records, profile);
  return profile;
}

TEST(TimerRecords, TheFirstReleasesRecordGivesItsMetrics) {
  const Profile profile = profile_of({parsed(first_release)});
  const std::string inner = "timer/all/a b%2F%2A%25/";
  EXPECT_EQ(profile, (Profile{.metrics = {{"timer/all/time", {1000, "ns", Better::lower}},
                                          {"timer/all/self_time", {400, "ns", Better::lower}},
                                          {"timer/all/calls", {1, "count"}},
                                          {inner + "time", {600, "ns", Better::lower}},
                                          {inner + "self_time", {600, "ns", Better::lower}},
                                          {inner + "calls", {3, "count"}},
                                          {inner + "items", {12, "count"}},
                                          {inner + "throughput", {2e7, "1/s", Better::higher}},
                                          {"timer/uncovered_time", {50, "ns", Better::lower}}}}));
}

TEST(TimerRecords, WhatANewerLibraryAddsIsPassedOver) {
  const std::string newer = edited("started\ntimer ", "started\nthreads count=4\ntimer cpu_time=7 ");
  EXPECT_EQ(profile_of({parsed(newer)}), profile_of({parsed(first_release)}));
}

TEST(TimerRecords, NoCutAfterTheFirstTimerStartedIsAccepted) {
  for (std::size_t size = first_release.find("\ntimer "); size + 1 < first_release.size(); ++size) {
    EXPECT_THROW((void)parsed(first_release.substr(0, size)), Error) << size;
  }
}

TEST(TimerRecords, DamageIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "1.timers, line 1: expected \"cubisect timers 1\""},
      {edited("timers 1", "timers 2"), "newer than this cubisect"},
      {edited("process", "other"), "line 2: expected \"process\""},
      {edited("time=1000", "time=-1"), "line 4: expected a whole number after time="},
      {edited(" self=400", ""), "line 4: expected self="},
      {edited("%25", "%2"), "line 5: expected two hexadecimal digits"},
      {edited("all/", "all//"), "line 5: expected a name"},
      {edited("all/a%20b%2F*%25", "all"), "line 5: expected each timer once"},
      {edited("timers=2", "timers=3"), "line 7: expected timers=2"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT([&text = text] { (void)parsed(text); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(TimerRecords, ACorrectedTimeNeedsEveryProcess) {
  const TimerRecord corrected = parsed(edited("self=400", "self=400 corrected=900"));
  EXPECT_EQ(profile_of({corrected, corrected}).metrics.at("timer/all/corrected_time").value, 1800);
  EXPECT_FALSE(profile_of({corrected, parsed(first_release)}).metrics.contains("timer/all/corrected_time"));
}

TEST(TimerRecords, AClockThatTheMachineNeedsIsNoOtherWorkload) {
  const std::vector records{parsed(edited("counter", "steady"))};
  EXPECT_THAT(profile_of(records).environment, ElementsAre(std::pair("timer_clock", "steady")));
  EXPECT_EQ(timer_workload(records), "");
}

}  // namespace
}  // namespace cubisect::probes
