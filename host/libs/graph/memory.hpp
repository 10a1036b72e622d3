#pragma once

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

/// The card moves whole lines, so a tensor that begins with one takes the fewest.
inline constexpr Index kLineBytes = 128;

inline constexpr Index kBytesWorthPages = Index{32} << 20;
/// For return_free_memory().
inline constexpr Index kBytesWorthReturning = Index{8} << 20;

inline Index whole_lines(Index bytes) { return (bytes + kLineBytes - 1) / kLineBytes * kLineBytes; }

/// Refuses more than the machine's memory.
void require_memory(Index bytes, std::string_view what);
/// Uninitialised, and at the start of a line. It is from the Heap in use, if there is one.
std::shared_ptr<std::byte> allocate(Index bytes);
/// A mapping with no near neighbour: huge pages where the system gives them, untouched until used.
std::shared_ptr<std::byte> allocate_pages(Index bytes);
Array uninitialised(Type type, const Shape& shape);
/// Gives what has been freed back to the system.
void return_free_memory();

}  // namespace caper::graph::detail
