// From a graph and its inputs' shapes to a program.
#pragma once

#include "host/libs/graph/plan/paging.hpp"

namespace caper::graph::detail {

struct Request {
  // By input.
  std::vector<Spec> specs{};
  std::vector<Array> elements{};  ///< No array where there is only a Spec.
  std::vector<std::size_t> outputs{};
  Pages* pages = nullptr;
  std::span<const CachedInput> cached{};
};

/// Throws InputError unless the port takes it.
void check_input(const Port& port, const Spec& spec);
/// For all the outputs.
Request request_for(const Body& body, const std::vector<Spec>& specs);

/// Which of the nodes the values need.
std::vector<bool> nodes_needed(const Body& body, const std::vector<Index>& values);
/// Throws ModelError, with the node's name.
Views lower(Tracer& tracer, const Node& node, Views inputs);
/// Each of the program's outputs is then a row-major buffer of its own.
void trace(Tracer& tracer, const Body& body, const Request& request);

}  // namespace caper::graph::detail
