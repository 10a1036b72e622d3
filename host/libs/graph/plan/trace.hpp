// From a graph and its inputs' shapes to a program.
#pragma once

#include "host/libs/graph/plan/paging.hpp"

namespace caper::graph::detail {

/// The end of a stage that is not a graph's last.
struct Stop {
  std::size_t node = 0;  ///< It has bodies to run, or it needs elements that the stage computes.
  std::size_t next_node = 0;
  // The values that it and later nodes read.
  std::map<Index, View> carried{};  ///< Each lies in an input or an output of the stage.
  std::map<Index, Array> constants{};
};

struct RunRequest {
  [[nodiscard]] std::size_t first_node() const { return after ? after->next_node : 0; }

  // By input, and then by carried value.
  std::vector<Spec> specs{};
  std::vector<Array> elements{};  ///< No array where there is only a Spec.
  std::vector<std::size_t> outputs{};
  CachePages* pages = nullptr;
  std::span<const CachedInput> cached{};
  std::shared_ptr<const Stop> after{};  ///< Null for the first stage.
  std::vector<Index> carried{};
};

/// Throws InputError unless the port takes it.
void check_input(const Port& port, const Spec& spec);
/// For all the outputs.
RunRequest request_for(const GraphImpl& impl, const std::vector<Spec>& specs);

/// Which of the nodes the values need.
std::vector<bool> nodes_needed(const GraphImpl& impl, const std::vector<Index>& values);
/// Throws ModelError, with the node's name.
Views lower(Tracer& tracer, const Node& node, Views inputs);
/// Of one stage, each of whose outputs is then a row-major buffer of its own. Null after the last.
std::shared_ptr<const Stop> trace(Tracer& tracer, const GraphImpl& impl, const RunRequest& request);
/// Throws InputError if there is a stop.
void require_whole(const GraphImpl& impl, const Stop* stop);

}  // namespace caper::graph::detail
