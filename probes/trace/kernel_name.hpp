#pragma once

#include <string>
#include <string_view>

namespace cubisect::probes {

struct KernelName {
  /// No return type, namespace, template arguments or parameters. For a generic launcher such as Kokkos's, it is that
  /// of the functor, or of the function that holds the lambda.
  std::string name;
  /// The whole name, cleared of library versions and per-build hashes. A symbol too long to demangle is given in
  /// outline, with a hash.
  std::string full_name;
  bool is_template = false;
};

/// Takes a mangled symbol, or a name that a profiler has demangled.
[[nodiscard]] KernelName name_kernel(std::string_view symbol);

/// The short name, with a template's arguments: it outlives a new parameter, namespace or instance.
[[nodiscard]] std::string instance_name(const KernelName& kernel);

/// A host function's qualified name, with no return type, template arguments or parameters: `fit::Track::update`.
/// The compiler's clones and cold parts of a function have that function's name.
[[nodiscard]] std::string name_function(std::string_view symbol);

/// Lambdas are numbered by their place in a function, so names that are equal but for that can trade places.
[[nodiscard]] std::string without_lambda_numbers(std::string full_name);

}  // namespace cubisect::probes
