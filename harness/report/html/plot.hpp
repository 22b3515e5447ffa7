#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/html/timeline.hpp"

// What all charts share. A chart's SVG is stretched to whatever room the page has, so it holds no text: the labels are
// HTML around it, and keep their size on a phone.
namespace cubisect::report::html {

/// Both sides of the SVG's view box.
inline constexpr int extent = 1000;

/// From values to heights in the view box.
class Scale {
 public:
  /// Long doubles, so that no span of doubles overflows. `low` is below `high`.
  Scale(long double low, long double high) : low_(low), high_(high) {}

  /// A value outside the scale lies on its edge.
  [[nodiscard]] int y(long double value) const;
  /// A few round values.
  [[nodiscard]] std::vector<double> ticks() const;

 private:
  long double low_;
  long double high_;
};

/// Where a stop begins; with a `part` of 0.5, its middle.
[[nodiscard]] int x_of(Stops stops, std::size_t index, double part = 0.5);

/// An element of the SVG; nothing for empty `data`.
[[nodiscard]] std::string path(std::string_view style, std::string_view data);

/// The lines of boundaries, and the ticks of failures.
[[nodiscard]] std::string marks(Stops stops);

/// A strip for each stop, which links to its commit and names it when pointed at. `note` takes a point.
[[nodiscard]] std::string pointers(Stops stops, const std::string& web_url,
                                   const std::function<std::string(std::size_t)>& note);

/// The SVG of these shapes, with what a screen reader says of it.
[[nodiscard]] std::string picture(std::string_view name, std::string_view shapes);

struct Plot {
  std::string name;
  Scale scale;
  std::string unit;
  std::string shapes;
  std::string labels;  ///< HTML to stand above the picture.
};

/// With its grid and both axes.
[[nodiscard]] std::string framed(const Plot& plot, Stops stops);

}  // namespace cubisect::report::html
