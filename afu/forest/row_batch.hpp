// The rows that are in flight, which go down one tree together, a level at a time.
#pragma once

#include <cmath>

#include "afu/forest/node_store.hpp"
#include "afu/forest/row_buffer.hpp"

namespace caper::forest::core {

class RowBatch {
 public:
  // Both are assumed. A level takes the longer of one hop and the time to start all of its hops.
  static constexpr std::uint64_t kCyclesForAHop = 8;
  static constexpr std::uint64_t kHopsInACycle = 4;

  void load(RowBuffer& buffer, std::size_t first_row, std::size_t count, const Forest& forest) {
    keys_ = buffer.keys(first_row);
    margins_ = buffer.margins(first_row);
    count_ = count;
    rows_ = {};
    for (std::size_t row = 0; row < count; ++row) rows_[row / 64] |= std::uint64_t{1} << row % 64;
    features_ = forest.features;
    outputs_ = forest.outputs;
    combine_ = forest.combine;
  }

  void start(StoredNode* root) {
    std::fill_n(at_.begin(), count_, root);
    unfinished_ = rows_;
    resumptions_ = 0;
  }

  /// Takes each row to its leaf, or to a pointer that has not been followed yet. Returns whether
  /// they have all finished.
  bool advance() {
    if (++resumptions_ > 2 * kMaxDepth) refuse_depth();
    descend();
    switch (combine_) {
      case Combine::Sum:
        return add_leaf_values([](double margin, double value) { return margin + value; });
      case Combine::SumOfFloats:
        return add_leaf_values(
            [](double margin, double value) { return static_cast<float>(margin + value); });
      case Combine::Least:
        return add_leaf_values(
            [](double margin, double value) { return std::fmin(margin, value); });
      default:
        return add_leaf_values(
            [](double margin, double value) { return std::fmax(margin, value); });
    }
  }

  /// Where the rows that have not finished want to go.
  [[nodiscard]] std::vector<std::uint64_t> wanted() const {
    std::vector<std::uint64_t> addresses;
    filter(unfinished_, [&](std::size_t row) {
      if (at_[row]->state == State::Unlinked) addresses.push_back(at_[row]->next_address);
      return true;
    });
    return addresses;
  }

  /// Once the store has fetched those.
  void link(const NodeStore& store) {
    filter(unfinished_, [&](std::size_t row) {
      if (at_[row]->state == State::Unlinked) at_[row]->link(store.at(at_[row]->next_address));
      return true;
    });
  }

  /// The counts since the last such call.
  std::uint64_t take_cycles() { return std::exchange(cycles_, 0); }
  std::uint64_t take_visits() { return std::exchange(visits_, 0); }

 private:
  using State = StoredNode::State;

  /// A bit for each row.
  using RowSet = std::array<std::uint64_t, kMaxRowsInFlight / 64>;

  /// Calls `keeps(row)` for each of the rows, and gives those for which it is true.
  template <typename Keeps>
  static RowSet filter(RowSet rows, Keeps keeps) {
    for (std::size_t word = 0; word < rows.size(); ++word) {
      std::uint64_t kept = 0;
      for (std::uint64_t bits = rows[word]; bits != 0; bits &= bits - 1) {
        const auto bit = static_cast<unsigned>(std::countr_zero(bits));
        kept |= std::uint64_t{keeps(64 * word + bit)} << bit;
      }
      rows[word] = kept;
    }
    return rows;
  }

  static bool is_empty(const RowSet& rows) {
    return std::ranges::all_of(rows, [](std::uint64_t word) { return word == 0; });
  }

  [[noreturn]] static void refuse_depth() {
    throw afu::InvalidJob("a tree is too deep, or has a cycle");
  }

  static bool is_member(const StoredNode& mask, Key key) {
    if (key == kMissingKey) return mask.missing_is_member;
    const double magnitude = magnitude_of(key);
    if (key < kZeroKey && (magnitude >= 1 || !mask.truncates_negative_values)) return false;
    if (magnitude >= 0x1p32) return false;
    const std::uint64_t bit = static_cast<std::uint32_t>(magnitude) - mask.first;
    return bit < 64 && (mask.extent >> bit & 1) != 0;
  }

  void count_level(std::size_t hops) {
    visits_ += hops;
    cycles_ += std::max(kCyclesForAHop, (hops + kHopsInACycle - 1) / kHopsInACycle);
  }

  /// No branch and no store's address depends on where a row goes, so the host too overlaps rows.
  void descend() {
    RowSet moving = unfinished_;
    if (resumptions_ > 1 || !at_[0]->is_split()) {
      moving = filter(moving, [this](std::size_t row) { return at_[row]->is_split(); });
    }
    for (std::uint32_t depth = 0; !is_empty(moving); ++depth) {
      if (depth == kMaxDepth) refuse_depth();
      std::size_t hops = 0;
      moving = filter(moving, [&, keys = keys_, features = features_](std::size_t row) {
        const StoredNode& node = *at_[row];
        const Key key = keys[row * features + node.index];
        std::size_t second = key - node.first < node.extent;
        if (node.state == State::Mask) [[unlikely]] {
          second = is_member(node, key);
        }
        ++hops;
        return (at_[row] = node.next + second)->is_split();
      });
      count_level(hops);
    }
  }

  template <typename Combiner>
  bool add_leaf_values(Combiner combine) {
    std::size_t added = 0;
    const auto add_value = [&](std::size_t row, const StoredNode& node) {
      double& margin = margins_[row * outputs_ + node.index];
      margin = combine(margin, std::bit_cast<double>(node.first));
      ++added;
    };
    unfinished_ = filter(unfinished_, [&](std::size_t row) {
      StoredNode* node = at_[row];
      for (std::uint32_t depth = 0; node->state == State::ChainedLeaf;
           at_[row] = node = node->next) {
        if (++depth > kMaxDepth) refuse_depth();
        add_value(row, *node);
      }
      if (node->state == State::Leaf) [[likely]] {
        add_value(row, *node);
        return false;
      }
      if (node->state != State::Malformed) return true;
      throw afu::InvalidJob("a node's kind, index or pointer is out of range");
    });
    count_level(added);
    return is_empty(unfinished_);
  }

  const Key* keys_ = nullptr;
  double* margins_ = nullptr;
  std::size_t count_ = 0;
  std::size_t features_ = 0;
  std::size_t outputs_ = 0;
  Combine combine_ = Combine::Sum;

  std::array<StoredNode*, kMaxRowsInFlight> at_{};
  RowSet rows_{};
  RowSet unfinished_{};
  std::uint32_t resumptions_ = 0;
  std::uint64_t cycles_ = 0;
  std::uint64_t visits_ = 0;
};

}  // namespace caper::forest::core
