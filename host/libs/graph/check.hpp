#pragma once

#include <caper/graph/offload.hpp>

namespace caper::graph::detail {

/// Gives the largest error, as a fraction of the reference's largest magnitude. Throws
/// MismatchError about `context`, with the element that is furthest outside the tolerance.
double check_against(const Array& reference, const Array& result, const Tolerance& tolerance,
                     const std::string& context);

}  // namespace caper::graph::detail
