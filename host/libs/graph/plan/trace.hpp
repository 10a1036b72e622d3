// From a graph and its inputs' shapes to a program.
#pragma once

#include "host/libs/graph/plan/paging.hpp"

namespace caper::graph::detail {

struct RunRequest {
  // By input.
  std::vector<Spec> specs{};
  std::vector<Array> elements{};  ///< No array where there is only a Spec.
  std::vector<std::size_t> outputs{};
  CachePages* pages = nullptr;
  std::span<const CachedInput> cached{};
};

/// Throws InputError unless the port takes it.
void check_input(const Port& port, const Spec& spec);
/// For all the outputs.
RunRequest request_for(const GraphImpl& impl, const std::vector<Spec>& specs);

/// Which of the nodes the values need.
std::vector<bool> nodes_needed(const GraphImpl& impl, const std::vector<Index>& values);
/// Throws ModelError, with the node's name.
Views lower(Tracer& tracer, const Node& node, Views inputs);
/// Each of the program's outputs is then a row-major buffer of its own.
void trace(Tracer& tracer, const GraphImpl& impl, const RunRequest& request);

}  // namespace caper::graph::detail
