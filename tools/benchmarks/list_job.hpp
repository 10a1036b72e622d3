#pragma once

#include <caper/afu/walk.h>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "tools/benchmarks/mapping.hpp"

namespace caper::bench {

/// A list whose 32-byte nodes are linked in a random order, and so miss in translation too.
class ListJob {
 public:
  explicit ListJob(std::size_t count)
      : memory_(count * sizeof(Node)), nodes_(reinterpret_cast<Node*>(memory_.data()), count) {
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(1));
    for (const std::size_t index : order) {
      nodes_[index] = {job.head, index};
      job.head = &nodes_[index];
    }
    job.value_offset = offsetof(Node, value);
    job.value_size = sizeof(std::uint64_t);
  }

  /// For a long walk in little memory.
  void poll_rings(std::uint64_t steps) {
    std::ranges::find(nodes_, nullptr, &Node::next)->next = job.head;
    job.node_limit = steps;
  }

  [[nodiscard]] bool is_right(const caper_walk_job& finished) const {
    return finished.count == nodes_.size() &&
           finished.sum == nodes_.size() * (nodes_.size() - 1) / 2;
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return std::as_writable_bytes(nodes_); }

  caper_walk_job job{};

 private:
  struct alignas(32) Node {
    const void* next;
    std::uint64_t value;
  };

  Mapping memory_;
  std::span<Node> nodes_;
};

}  // namespace caper::bench
