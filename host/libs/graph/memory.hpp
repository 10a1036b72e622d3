#pragma once

#include <caper/layout.hpp>

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

inline constexpr Index kBytesWorthPages = Index{32} << 20;
/// For return_free_memory().
inline constexpr Index kBytesWorthReturning = Index{8} << 20;

/// The card moves whole lines, so a tensor that begins with one takes the fewest.
inline Index whole_lines(Index bytes) {
  return (bytes + Index{kAfuLineBytes} - 1) / Index{kAfuLineBytes} * Index{kAfuLineBytes};
}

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
