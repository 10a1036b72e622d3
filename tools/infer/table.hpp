#pragma once

#include <caper/graph.hpp>

namespace caper::infer {

const char* name_of(tensor::Precision precision);

/// A line for each layer, and then the totals and what kept layers on the host.
void print_table(const graph::Report& report, tensor::Precision precision);

}  // namespace caper::infer
