// Trees as a file numbers their nodes, with each kind of split put in the AFU's terms.
#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "afu/forest/isa/layout.hpp"

namespace caper::forest::detail {

inline constexpr std::int64_t kMaxNodes = std::int64_t{1} << 25;

/// The values from `least` to `most`, both included. There are none if either is NaN.
struct Interval {
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  static Interval at_most(double bound) { return {-kInfinity, bound}; }
  static Interval at_least(double bound) { return {bound, kInfinity}; }
  static Interval below(double bound);
  static Interval above(double bound);

  double least;
  double most;
};

/// Where a split sends a row.
struct Branch {
  std::int64_t feature;
  std::int64_t inside;
  std::int64_t outside;
  bool missing_is_inside;
};

struct LeafValue {
  std::int64_t output;
  double value;
};

/// The file's nodes have the numbers from 0 up. The others that they need come after those, so a
/// reader checks the file's numbers with child(). Nodes may be shared. Bad input is refused.
class TreeBuilder {
 public:
  struct Entry {
    core::Node node;
    std::array<std::uint32_t, 2> next{};
  };

  explicit TreeBuilder(std::size_t nodes);

  [[nodiscard]] std::int64_t child(std::int64_t number) const;
  /// The number of a new node.
  std::int64_t add();

  void set_interval(std::int64_t number, const Branch& branch, Interval interval);
  /// A value's code is its whole part.
  void set_categories(std::int64_t number, const Branch& branch, std::vector<std::uint32_t> codes,
                      bool truncates_negative_values);
  /// There is at least one value.
  void set_leaf(std::int64_t number, std::span<const LeafValue> leaf_values);
  /// The same for values that are summed, where a zero needs no node.
  void set_summed_leaf(std::int64_t number, std::vector<LeafValue> leaf_values);

  [[nodiscard]] std::size_t nodes_in_file() const { return nodes_in_file_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  void set_split(std::int64_t number, const Branch& branch, const core::Node& node);
  void set_masks(std::int64_t number, const Branch& branch, std::span<const core::Node> masks);

  std::size_t nodes_in_file_;
  std::vector<Entry> entries_;
};

}  // namespace caper::forest::detail
