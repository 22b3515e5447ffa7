#include "harness/stats/request.hpp"

#include <fmt/format.h>

namespace cubisect::stats {
namespace {

std::string text_of(const Side& side) {
  return side.borrows_flags() ? side.commit + "+" + side.plan_commit : side.commit;
}

}  // namespace

std::string Request::key() const {
  return fmt::format("{}..{} round {} seed {}", text_of(base), text_of(head), round, seed);
}

}  // namespace cubisect::stats
