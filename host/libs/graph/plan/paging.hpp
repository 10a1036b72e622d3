// Keys and values in pages, in place of inputs that a graph only appends to.
#pragma once

#include "host/libs/graph/graph_impl.hpp"
#include "host/libs/graph/plan/tracer.hpp"

namespace caper::graph::detail {

inline constexpr Index kPageTokens = 64;

struct CachedInput {
  std::size_t input;
  std::size_t output;
  Index longer;  ///< The value that the output gives.
  Type type;
  Index heads;
  Index width;
};

std::vector<CachedInput> find_cached_inputs(const GraphImpl& impl);

struct CachePages {
  std::uint64_t session = 0;  ///< That it serves, or 0.
  Index length = 0;
  std::vector<std::vector<Array>> streams;  ///< For each cached input, its [heads, tokens, width]s.
};

/// Writes `tokens` after the first `length` in the pages. Gives all of them together, as a copy
/// that is never made if only attention reads it.
View append_tokens(Tracer& tracer, const CachedInput& input, std::vector<Array>& pages,
                   Index length, const View& tokens);
/// The cache's length once the program has run. Throws InputError if its parts grow unequally.
Index length_after(const Program& program);

}  // namespace caper::graph::detail
