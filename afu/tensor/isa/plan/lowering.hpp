#pragma once

#include "afu/tensor/isa/plan/view.hpp"

namespace caper::tensor::core {

/// Splits an operation of the list into parts that have plans. Most operations are one part. An
/// LSTM or a GRU is multiplies and cells, on float32 state in its workspace.
class Lowering {
 public:
  explicit Lowering(const Operation& operation);

  /// For each of `directions`: the opening parts, those of each time, and the closing ones.
  struct PartCounts {
    Index directions, opening, times, each_time, closing;
  };

  [[nodiscard]] PartCounts part_counts() const;
  [[nodiscard]] Index parts() const;
  /// One with an empty output is a part that this operation does without.
  [[nodiscard]] Operation part(Index number) const;
  [[nodiscard]] Index workspace_bytes() const;

 private:
  /// The workspace's tensors, in their order there.
  enum Area : std::uint8_t { kHidden, kState, kFromHidden, kFromInput };

  [[nodiscard]] View area(Area which, Index time = 0) const;
  [[nodiscard]] View of_direction(std::size_t slot, Index direction) const;
  [[nodiscard]] View gate(const View& gates, std::size_t which, std::size_t axis = kColumn) const;
  [[nodiscard]] Operation opening(Index number, Index direction) const;
  [[nodiscard]] Operation lstm_step(Index number, Index direction, Index time) const;
  [[nodiscard]] Operation gru_step(Index number, Index direction, Index time) const;

  const Operation& operation_;
  bool recurrent_;
  Index gates_;
  Index times_;
  Index batch_;
  Index hidden_;
};

}  // namespace caper::tensor::core
