// The card's own memory for the pages of nodes that walks have led to.
#pragma once

#include <algorithm>
#include <caper/afu.hpp>
#include <unordered_map>
#include <vector>

#include "afu/forest/isa/layout.hpp"

namespace caper::forest::core {

/// A Node whose pointer has become an address in the store, once it has been followed.
struct alignas(32) StoredNode {
  /// The first four are Kind's.
  enum class State : std::uint8_t { Range, Mask, ChainedLeaf, Leaf, Unlinked, Malformed };

  [[nodiscard]] bool is_split() const { return state <= State::Mask; }
  void link(StoredNode* to) {
    next = to;
    state = static_cast<State>(kind);
  }

  std::uint64_t first;
  std::uint64_t extent;
  union {
    StoredNode* next;
    std::uint64_t next_address;  ///< While it is unlinked.
  };
  std::uint32_t index;
  State state;
  Kind kind;
  bool missing_is_member;
  bool truncates_negative_values;
};

class NodeStore {
 public:
  void clear() { pages_.clear(); }
  [[nodiscard]] std::size_t kib() const { return pages_.size() * (kPageBytes / 1024); }

  /// Its page must have been fetched.
  [[nodiscard]] StoredNode* at(std::uint64_t address) const {
    return &(*pages_.at(address / kPageBytes))[address % kPageBytes / sizeof(Node)];
  }

  /// Reads the pages of these nodes that it lacks, all at once.
  afu::Task<> fetch(std::span<const std::uint64_t> addresses, const Forest& forest) {
    std::vector<std::uint64_t> numbers;
    for (const std::uint64_t address : addresses) {
      if (address % sizeof(Node) != 0) throw afu::InvalidJob("a node is misaligned");
      if (!pages_.contains(address / kPageBytes)) numbers.push_back(address / kPageBytes);
    }
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());

    if (raw_pages_.size() < numbers.size()) raw_pages_.resize(numbers.size());
    std::vector<afu::Pending<>> reads(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      reads[i] = afu::read(HostPtr<const Node>::at(numbers[i] * kPageBytes), raw_pages_[i]);
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      co_await reads[i];
      keep(numbers[i], raw_pages_[i], forest);
    }
  }

 private:
  using RawPage = std::array<Node, kNodesInAPage>;
  using Page = std::array<StoredNode, kNodesInAPage>;

  static bool is_well_formed(const Node& node, const Forest& forest) {
    if (node.kind > Kind::Leaf) return false;
    const bool is_split = node.kind <= Kind::Mask;
    if (node.index >= (is_split ? forest.features : forest.outputs)) return false;
    const std::uint64_t offset = node.next.address() % kPageBytes;
    return node.kind == Kind::Leaf ||
           (offset % sizeof(Node) == 0 && (!is_split || offset + sizeof(Node) < kPageBytes));
  }

  /// A page may hold other data too, so a malformed node is an error only when a walk reaches it.
  void keep(std::uint64_t number, const RawPage& raw, const Forest& forest) {
    auto page = std::make_unique_for_overwrite<Page>();
    for (std::size_t i = 0; i < kNodesInAPage; ++i) {
      const Node& node = raw[i];
      const std::uint64_t next = node.next.address();
      StoredNode& stored = (*page)[i];
      stored = {.first = node.first,
                .extent = node.extent,
                .next_address = next,
                .index = node.index,
                .state = StoredNode::State::Unlinked,
                .kind = node.kind,
                .missing_is_member = node.missing_is_member != 0,
                .truncates_negative_values = node.truncates_negative_values != 0};
      if (!is_well_formed(node, forest)) {
        stored.state = StoredNode::State::Malformed;
      } else if (node.kind == Kind::Leaf || next / kPageBytes == number) {
        stored.link(&(*page)[next % kPageBytes / sizeof(Node)]);
      }
    }
    pages_.emplace(number, std::move(page));
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<Page>> pages_;
  std::vector<RawPage> raw_pages_;
};

}  // namespace caper::forest::core
