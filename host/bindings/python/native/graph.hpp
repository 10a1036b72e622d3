// Graphs and their parts, between Python and C++.
#pragma once

#include <caper/graph.hpp>

#include "host/bindings/python/native/bindings.hpp"

namespace caper::python {

/// A row-major copy of a Python array.
graph::Array copy_of(const py::handle& array);
/// Of caper.Offload objects. Gives the number of nodes that each has chosen.
std::vector<std::size_t> add_offloads(graph::Graph& graph, const py::list& offloads);

}  // namespace caper::python
