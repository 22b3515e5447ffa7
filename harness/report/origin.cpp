#include "harness/report/origin.hpp"

#include <fmt/format.h>

#include <ranges>

#include "harness/base/text.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {

std::string describe(const InnerPath& path) {
  std::string text;
  for (const InnerCommit& inner : path) {
    text += text.empty() ? "" : ", and there from ";
    text += inner.is_dropped ? "dropping " : "";
    if (inner.range.size() > 1) {
      text += fmt::format("one of {} of {}, {}..{}", counted(inner.range.size(), "commit"), inner.name,
                          short_hash(inner.parent), short_hash(inner.commit));
    } else {
      text += fmt::format("{} {} \"{}\"{}", inner.name, short_hash(inner.commit), clipped(inner.subject),
                          inner.range.empty() ? "" : " or the edits that go with it");
    }
  }
  return text;
}

std::string describe_inner(const Finding& change) {
  std::string text;
  for (const InnerPath& path : change.inner) {
    text += (text.empty() ? "from " : "; and from ") + describe(path);
  }
  return text;
}

std::string describe(const ValueStep& step) {
  return fmt::format("{}={}, after {}", step.name, clipped(step.value), clipped(step.previous));
}

Json inner_json(const InnerPath& path) {
  Json nested;
  for (const InnerCommit& inner : std::views::reverse(path)) {
    nested = {{"name", inner.name},
              {"commit", inner.commit},
              {"parent", inner.parent},
              {"subject", inner.subject},
              {"range", inner.range.empty() ? Json() : Json(inner.range)},
              {"dropped", inner.is_dropped},
              {"inner", nested}};
  }
  return nested;
}

}  // namespace cubisect::report
