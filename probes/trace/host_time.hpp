#pragma once

#include <map>
#include <string>
#include <vector>

namespace cubisect::probes {

enum class HostActivity {
  call,  ///< Of CUDA.
  copy,
  module_loading,
  compilation,
  queue,         ///< The next kernel has been launched, and has not started.
  function,      ///< The program's own code, and the libraries that it calls.
  other_thread,  ///< The same, where the card does not wait for that thread. This alone overlaps the others.
};

/// One thing that the host did.
struct HostCost {
  HostActivity activity = HostActivity::call;
  std::string name;      ///< Of the call, the copy's direction, or the function; empty where nothing was sampled.
  bool in_span = false;  ///< Between kernels that count. In a program that launches none, all is.
  double count = 0;      ///< 0 for a function, which is only sampled.
  double total_ns = 0;
  double idle_ns = 0;  ///< The part that held the card up: no kernel ran, and the next one waited for it.
  std::map<std::string, double> places;    ///< `idle_ns` by the kernels on either side.
  std::map<std::string, double> partners;  ///< Sampled time, by the function that made a call, or that one was calling.

  bool operator==(const HostCost&) const = default;
};

/// Where the host's time went in one run.
struct HostTime {
  std::vector<HostCost> costs;
  int kernel_processes = 0;  ///< Those that launched kernels. Their times are summed.

  bool operator==(const HostTime&) const = default;
};

}  // namespace cubisect::probes
