#pragma once

#include <map>
#include <string>

#include "harness/model/request.hpp"
#include "probes/profile.hpp"

namespace cubisect::stats {

/// Files the kernels of a pair of runs under the names that the request asks for. A renaming that the pair itself shows
/// is added to `renamed`.
void follow_renames(const Request& request, probes::Metrics& base, probes::Metrics& head,
                    std::map<std::string, std::string>& renamed);

}  // namespace cubisect::stats
