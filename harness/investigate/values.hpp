#pragma once

#include <vector>

#include "harness/investigate/bisect.hpp"

// `bisect --over`. The request's BAD is the commit that is built with each value.
namespace cubisect::investigate {

[[nodiscard]] search::BisectionReport bisect_values(Experiment& experiment, const search::ValueList& list,
                                                    const BisectRequest& request);

[[nodiscard]] std::vector<search::SeriesForecast> forecast_values(Experiment& experiment, const search::ValueList& list,
                                                                  const BisectRequest& request);

}  // namespace cubisect::investigate
