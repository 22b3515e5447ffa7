#include "probes/trace/shape_classes.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <map>

#include "probes/metric_path.hpp"

namespace cubisect::probes {
namespace {

/// A commit may lay the same blocks out along other axes.
std::string exact_name(const ShapeTotals& shape) {
  constexpr Dimensions one{1, 1, 1};
  return fmt::format("{:.0f}_by_{:.0f}", thread_count(shape.grid, one), thread_count(one, shape.block));
}

std::string class_name(const ShapeTotals& shape) {
  return fmt::format("up_to_{:.0f}_threads", std::exp2(std::ceil(std::log2(thread_count(shape.grid, shape.block)))));
}

std::map<std::string, ShapeTotals> pooled(const std::vector<ShapeTotals>& shapes,
                                          std::string (*name)(const ShapeTotals&)) {
  std::map<std::string, ShapeTotals> classes;
  for (const ShapeTotals& shape : shapes) {
    ShapeTotals& totals = classes[name(shape)];
    totals.launches += shape.launches;
    totals.time_ns += shape.time_ns;
  }
  return classes;
}

}  // namespace

double thread_count(const Dimensions& grid, const Dimensions& block) {
  return 1.0 * grid[0] * grid[1] * grid[2] * block[0] * block[1] * block[2];
}

std::string shape_name(const Dimensions& grid, const Dimensions& block) { return exact_name({grid, block}); }

bool is_of_shape(std::string_view name, const Dimensions& grid, const Dimensions& block) {
  return name == exact_name({grid, block}) || name == class_name({grid, block});
}

double threads_of_shape(std::string_view name) {
  static const RE2 number(R"((\d+))");
  re2::StringPiece rest(name.data(), name.size());
  double threads = 1;
  for (double factor = 0; RE2::FindAndConsume(&rest, number, &factor);) {
    threads *= factor;
  }
  return threads;
}

void write_shapes(const std::string& kernel, const std::vector<ShapeTotals>& shapes, double least_ns,
                  Metrics& metrics) {
  constexpr std::size_t most_shapes = 32;
  constexpr double launches_of_a_fixed_shape = 8;
  auto classes = pooled(shapes, exact_name);
  double launches = 0;
  for (const ShapeTotals& shape : shapes) {
    launches += shape.launches;
  }
  if (classes.size() > most_shapes || launches < launches_of_a_fixed_shape * static_cast<double>(classes.size())) {
    classes = pooled(shapes, class_name);
  }
  for (const auto& [name, totals] : classes) {
    if (classes.size() > 1 && totals.time_ns >= least_ns) {
      const std::string prefix = kernel_metric(kernel, "shape/" + name + "/");
      metrics[prefix + "launches"] = {totals.launches, unit::count};
      metrics[prefix + "time_per_launch"] = {totals.time_ns / totals.launches, unit::nanoseconds, Better::lower};
    }
  }
}

}  // namespace cubisect::probes
