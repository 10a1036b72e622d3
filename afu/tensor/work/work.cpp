#include "tensor/work/work.hpp"

#include "tensor/work/rearrange.hpp"

namespace caper::tensor::core {
namespace {

/// A matrix product keeps these as they are, in the place of floats.
bool stays_raw(const Operation& operation, const View& view) {
  return view.type == DataType::Float32 ||
         (view.type == DataType::Int32 && operation.code != Feature::Transform);
}

}  // namespace

const float* Work::widened(std::size_t slot, const std::byte* tile, Index elements, Buffer& wide) {
  const View& view = operation_.tensors[slot];
  if (stays_raw(operation_, view)) return reinterpret_cast<const float*>(tile);
  kernels_.widen(tile, view, wide.floats(elements), elements);
  return wide.floats(elements);
}

const float* Work::for_array(std::size_t slot, const std::byte* tile, Index elements) {
  const View& view = operation_.tensors[slot];
  Buffer& wide = shop_.staging[slot].wide;
  if (view.type == DataType::Int8) {
    kernels_.widen(tile, {.type = view.type, .zero_point = view.zero_point}, wide.floats(elements),
                   elements);
    return wide.floats(elements);
  }
  const float* values = widened(slot, tile, elements, wide);
  const Precision precision = setting_.precision;
  if (precision == Precision::Float32 ||
      (precision == Precision::BFloat16 && view.type == DataType::BFloat16)) {
    return values;
  }
  kernels_.round(values, view, precision, wide.floats(elements), elements);
  return wide.floats(elements);
}

const float* Work::arranged(const Stage& stage, std::size_t slot, const Dims& extent,
                            const Dims& strides, Staging& staging) {
  const Box& box = stage.step.boxes[slot];
  const float* values = widened(slot, stage.tiles[slot], box.elements, staging.wide);
  if (box.local == strides) return values;
  float* moved = staging.arranged.floats(product(extent));
  rearrange(kernels_, values, box.local, moved, strides, extent);
  return moved;
}

float* Work::results(Stage& stage, std::size_t slot, const Dims& strides) {
  const Box& box = stage.step.boxes[slot];
  if (box.local != strides) return shop_.staging[slot].arranged.floats(box.elements);
  return stays_raw(operation_, operation_.tensors[slot])
             ? reinterpret_cast<float*>(stage.tiles[slot])
             : shop_.staging[slot].wide.floats(box.elements);
}

void Work::deliver(Stage& stage, std::size_t slot, const Dims& extent, const Dims& strides) {
  const Box& box = stage.step.boxes[slot];
  float* in_order = results(stage, slot, box.local);
  if (box.local != strides) {
    rearrange(kernels_, results(stage, slot, strides), strides, in_order, box.local, extent);
  }
  const View& view = operation_.tensors[slot];
  if (!stays_raw(operation_, view))
    kernels_.narrow(in_order, view, stage.tiles[slot], box.elements);
}

Work::InPlace Work::beside_array(std::size_t slot) const {
  const bool as_it_is = stays_raw(operation_, operation_.tensors[slot]) &&
                        (slot == 0 || setting_.precision == Precision::Float32);
  return as_it_is ? InPlace::Strided : InPlace::Dense;
}

void Work::start(const Multiplication& task) {
  // Less than this is not worth handing to another thread.
  constexpr Index kLeastPart = 1 << 17;
  constexpr Index kPartsForAThread = 6;
  const int threads = shop_.crew.size();
  const Index wanted = std::clamp<Index>(task.rows * task.depth * task.columns / kLeastPart, 1,
                                         threads == 1 ? 1 : threads * kPartsForAThread);
  const Index panels = divide_up(task.columns, kWidestPanel);
  const Index across = std::min(panels, wanted);
  // Many rows are taken in bands, whose sums stay in the cache until they are finished.
  constexpr Index kBand = 384;
  const Index down =
      std::max(std::min(divide_up(wanted, across), divide_up(task.rows, 48)), task.rows / kBand);
  shop_.crew.start(static_cast<int>(across * down), [=, this](int number) {
    const auto column_of = [&](Index n) {
      return std::min(panels * n / across * kWidestPanel, task.columns);
    };
    const Index column = column_of(number % across);
    const Index row = task.rows * (number / across) / down;
    Multiplication part = task;
    part.a_rows += row;
    part.b += column * task.b_pitch;
    part.sums += row * task.pitch + column;
    part.rows = task.rows * (number / across + 1) / down - row;
    part.columns = column_of(number % across + 1) - column;
    kernels_.multiply(part);
    made(row, column, part);
  });
}

void list_offsets(std::vector<std::int32_t>& offsets, const std::array<Index, 3>& counts,
                  const std::array<Index, 3>& strides) {
  offsets.resize(static_cast<std::size_t>(counts[0] * counts[1] * counts[2]));
  auto next = offsets.begin();
  for (Index i = 0; i < counts[0]; ++i) {
    for (Index j = 0; j < counts[1]; ++j) {
      for (Index k = 0; k < counts[2]; ++k) {
        *next++ = static_cast<std::int32_t>(i * strides[0] + j * strides[1] + k * strides[2]);
      }
    }
  }
}

}  // namespace caper::tensor::core
