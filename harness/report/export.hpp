#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "harness/model/history.hpp"

// Stored results in the forms that other programs read.
namespace cubisect::report {

/// The rows of one point, to follow the headings of `result_rows`; a whole history's text may not fit in memory.
[[nodiscard]] std::string csv_of_point(const History& history, std::size_t index);

/// The file that traccc's benchmark script keeps and its plots read, from the kernels' reciprocal throughput.
[[nodiscard]] std::string traccc_csv(const History& history);

/// Bencher Metric Format. The results' benchmarks and variants must differ.
[[nodiscard]] std::string bencher_json(const std::vector<StoredResult>& results);

/// For github-action-benchmark's tools customSmallerIsBetter and customBiggerIsBetter.
[[nodiscard]] std::string github_action_benchmark_json(const std::vector<StoredResult>& results);

}  // namespace cubisect::report
