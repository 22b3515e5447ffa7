#include <fmt/format.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "harness/base/text.hpp"
#include "harness/report/html/parts.hpp"
#include "harness/report/stages.hpp"

namespace cubisect::report::html {
namespace {

std::string base64(const std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  return std::string(Digits(bytes.data()), Digits(bytes.data() + bytes.size())).append((3 - bytes.size() % 3) % 3, '=');
}

}  // namespace

std::string stages_figure(const Overview& overview, const Finding& change) {
  const auto found = overview.stage_pictures.find(change.id);
  if (found == overview.stage_pictures.end()) {
    return "";
  }
  const auto& [kernel, before, after] = found->second;
  const auto old_picture = probes::read_stage_picture(before);
  const auto new_picture = probes::read_stage_picture(after);
  if (!old_picture || !new_picture) {
    return "";
  }
  const std::string png = stages_png({{{"before: " + short_hash(change.base), *old_picture},
                                       {"after: " + short_hash(change.commit.hash), *new_picture}}});
  return fmt::format(
      R"(<figure class="stages"><img alt="The stages of each thread, before and after" src="data:image/png;base64,{}">)"
      R"(<figcaption class="note">The stages of {} in one launch: threads run across, and time downward.</figcaption></figure>)",
      base64(png), words(kernel));
}

}  // namespace cubisect::report::html
