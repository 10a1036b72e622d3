#include "afu/tensor/isa/plan/lowering.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

constexpr Index kOpeningParts = 3, kPartsInAStep = 5, kClosingParts = 2;
constexpr std::size_t kInputGate = 0, kOutputGate = 1, kForgetGate = 2, kCellGate = 3;
constexpr std::size_t kUpdateGate = 0, kResetGate = 1, kHiddenGate = 2;

Operation part_of(Feature code, std::initializer_list<View> tensors) {
  Operation part{.code = code};
  std::ranges::copy(tensors, part.tensors.begin());
  return part;
}

Operation cell_of(Feature code, RecurrentCell cell, std::initializer_list<View> tensors) {
  Operation part = part_of(code, tensors);
  part.mode = static_cast<std::uint8_t>(cell);
  return part;
}

Operation no_part() { return part_of(Feature::Transform, {View{.present = 1, .shape = {}}}); }

Operation copy_of(const View& from, const View& to) {
  if (!to) return no_part();
  return from ? part_of(Feature::Transform, {to, from})
              : cell_of(Feature::Lstm, RecurrentCell::Zero, {to});
}

Operation linear(const View& out, const View& in, const View& weights, const View& bias) {
  return part_of(Feature::Matmul, {out, in, picked(weights, {kColumn, kRow}), bias});
}

}  // namespace

Lowering::Lowering(const Operation& operation)
    : operation_(operation),
      recurrent_(traits_of(operation.code).family == Family::Recurrent),
      gates_(operation.code == Feature::Lstm ? 4 : 3),
      times_(operation.tensors[kInput].shape[kHead]),
      batch_(operation.tensors[kInput].shape[kRow]),
      hidden_(operation.tensors[kHiddenWeights].shape[kColumn]) {}

Lowering::PartCounts Lowering::part_counts() const {
  if (!recurrent_) return {1, 1, 0, 0, 0};
  const Index directions =
      batch_ * hidden_ == 0 ? 0 : operation_.tensors[kHiddenWeights].shape[kHead];
  return {directions, kOpeningParts, times_, kPartsInAStep, kClosingParts};
}

Index Lowering::parts() const {
  const auto [directions, opening, times, each_time, closing] = part_counts();
  return directions * (opening + times * each_time + closing);
}

Index Lowering::workspace_bytes() const {
  return recurrent_ ? product({batch_, hidden_, 2 + (1 + times_) * gates_, sizeof(float), 1, 1})
                    : 0;
}

View Lowering::area(Area which, Index time) const {
  const Index before = which < kFromInput ? Index{which} : 2 + (1 + time) * gates_;
  View view{.address = operation_.workspace, .present = 1, .rank = 2};
  view.address = address_at(view, before * batch_ * hidden_);
  view.shape = {1, 1, 1, 1, batch_, hidden_ * (which >= kFromHidden ? gates_ : 1)};
  view.strides = dense_strides(view.shape);
  return view;
}

View Lowering::of_direction(std::size_t slot, Index direction) const {
  const bool is_bias = slot == kInputBias || slot == kHiddenBias;
  return sliced(operation_.tensors[slot], is_bias ? kRow : kHead, direction, 1);
}

View Lowering::gate(const View& gates, std::size_t which, std::size_t axis) const {
  using Places = std::array<std::array<Index, 4>, 3>;
  constexpr Places kLstmPlaces{{{0, 1, 2, 3}, {0, 3, 1, 2}, {1, 3, 0, 2}}};
  constexpr Places kGruPlaces{{{0, 1, 2}, {1, 0, 2}, {0, 1, 2}}};
  const Places& places = operation_.code == Feature::Lstm ? kLstmPlaces : kGruPlaces;
  return sliced(gates, axis, places[static_cast<std::size_t>(operation_.gates)][which] * hidden_,
                hidden_);
}

Operation Lowering::part(Index number) const {
  if (!recurrent_) return operation_;
  const Index each = kOpeningParts + times_ * kPartsInAStep + kClosingParts;
  const Index direction = number / each;
  const Index at = number % each - kOpeningParts;
  if (at < 0) return opening(at + kOpeningParts, direction);
  if (at >= times_ * kPartsInAStep) {
    return at % kPartsInAStep == 0 ? copy_of(area(kHidden), of_direction(kLastHidden, direction))
                                   : copy_of(area(kState), of_direction(kLastCell, direction));
  }
  const bool backward = direction == 1 || Direction{operation_.mode} == Direction::Backward;
  const Index time = backward ? times_ - 1 - at / kPartsInAStep : at / kPartsInAStep;
  if (at % kPartsInAStep == kPartsInAStep - 1) {
    return copy_of(area(kHidden), sliced(of_direction(kOutput, direction), kImage, time, 1));
  }
  return operation_.code == Feature::Lstm ? lstm_step(at % kPartsInAStep, direction, time)
                                          : gru_step(at % kPartsInAStep, direction, time);
}

Operation Lowering::opening(Index number, Index direction) const {
  if (number == 0) return copy_of(of_direction(kFirstHidden, direction), area(kHidden));
  if (number == 1) {
    return operation_.code == Feature::Lstm
               ? copy_of(of_direction(kFirstCell, direction), area(kState))
               : no_part();
  }
  View input = operation_.tensors[kInput];
  View output = area(kFromInput);
  output.shape[kHead] = times_;
  // As one matrix, if it is one, so that the weights are loaded once.
  if (batch_ == 1 || input.strides[kHead] == input.strides[kRow] * batch_) {
    if (batch_ == 1) input.strides[kRow] = input.strides[kHead];
    for (View* view : {&input, &output}) {
      view->shape[kHead] = 1;
      view->shape[kRow] = times_ * batch_;
    }
    input.strides[kHead] = 0;
  }
  output.strides = dense_strides(output.shape);
  return linear(output, input, of_direction(kInputWeights, direction),
                of_direction(kInputBias, direction));
}

Operation Lowering::lstm_step(Index number, Index direction, Index time) const {
  const View x = area(kFromInput, time);
  const View h = area(kFromHidden);
  if (number == 0) {
    return linear(h, area(kHidden), of_direction(kHiddenWeights, direction),
                  of_direction(kHiddenBias, direction));
  }
  if (number == 1) {
    return cell_of(
        Feature::Lstm, RecurrentCell::LstmState,
        {area(kState), area(kState), gate(x, kInputGate), gate(h, kInputGate), gate(x, kForgetGate),
         gate(h, kForgetGate), gate(x, kCellGate), gate(h, kCellGate)});
  }
  if (number == 3) return no_part();
  return cell_of(Feature::Lstm, RecurrentCell::LstmHidden,
                 {area(kHidden), area(kState), gate(x, kOutputGate), gate(h, kOutputGate)});
}

Operation Lowering::gru_step(Index number, Index direction, Index time) const {
  const View x = area(kFromInput, time);
  const View h = area(kFromHidden);
  const View weights = of_direction(kHiddenWeights, direction);
  const View bias = of_direction(kHiddenBias, direction);
  const bool before = operation_.has(kResetBefore);
  if (number == 0) {
    const Index width = (before ? 2 : 3) * hidden_;
    return linear(sliced(h, kColumn, 0, width), area(kHidden), sliced(weights, kRow, 0, width),
                  sliced(bias, kColumn, 0, width));
  }
  if (number == 1) {
    return cell_of(
        Feature::Gru, RecurrentCell::GruReset,
        {before ? area(kState) : gate(h, kHiddenGate),
         before ? area(kHidden) : gate(h, kHiddenGate), gate(x, kResetGate), gate(h, kResetGate)});
  }
  if (number == 2) {
    return before ? linear(gate(h, kHiddenGate), area(kState), gate(weights, kHiddenGate, kRow),
                           gate(bias, kHiddenGate))
                  : no_part();
  }
  return cell_of(Feature::Gru, RecurrentCell::GruHidden,
                 {area(kHidden), area(kHidden), gate(x, kUpdateGate), gate(h, kUpdateGate),
                  gate(x, kHiddenGate), gate(h, kHiddenGate)});
}

}  // namespace caper::tensor::core
