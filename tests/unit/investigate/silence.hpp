#pragma once

#include "harness/measure/progress.hpp"

namespace cubisect {

struct Silence : measure::Progress {
  void note(const std::string& /*text*/) override {}
  void stage(const std::string& /*text*/) override {}
  void activity(const std::string& /*text*/) override {}
  void expect(double /*builds*/, double /*runs*/) override {}
  void built(double /*seconds*/) override {}
  void ran(double /*seconds*/) override {}
};

}  // namespace cubisect
