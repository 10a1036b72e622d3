#include "afu/tensor/isa/plan/map_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

MapPlan::MapPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config) {
  // Nothing is used twice, so a tile need only be long enough to keep the link busy.
  constexpr Index kStreamedTile = 65536;
  while (slots_ < kSlots && operation.tensors[slots_]) ++slots_;
  if (product(operation.tensors[kOutput].shape) == 0) return;
  follow_output();

  const Index words = bytes_of(operation.tensors[kOutput].type) > 4 ? 2 : 1;
  const Index share =
      config.capacity * MachineConfig::kBuffers / 2 / static_cast<Index>(slots_) / words;
  const bool squarely = transposes();
  const Index most = std::min(share, kStreamedTile);
  Dims tile = shape_;
  while (product(tile) > most) {
    auto* const size = squarely ? std::ranges::max_element(tile)
                                : std::ranges::find_if(tile, [](Index n) { return n > 1; });
    const Index fitting = most / (product(tile) / *size);
    *size = squarely       ? halved(*size)
            : fitting > 32 ? fitting / 32 * 32
                           : std::max<Index>(fitting, 1);
  }
  grid_ = Grid(shape_, tile);
  steps_ = grid_.count();
}

/// Puts the dimensions in the output's order in memory, and joins those that are one in all.
void MapPlan::follow_output() {
  const std::span tensors = std::span(operation.tensors).first(slots_);
  const View output = tensors[kOutput];
  std::array<std::size_t, kRank> order{0, 1, 2, 3, 4, 5};
  std::ranges::sort(order, {}, [&](std::size_t axis) { return std::abs(output.strides[axis]); });

  std::array<Dims, kSlots> strides{};
  shape_ = kOnes;
  std::size_t to = kRank;
  for (const std::size_t from : order) {
    if (output.shape[from] == 1) continue;
    bool joins = to < kRank;
    for (std::size_t slot = 0; joins && slot < slots_; ++slot) {
      joins = tensors[slot].strides[from] == strides[slot][to] * shape_[to];
    }
    if (!joins) {
      --to;
      for (std::size_t slot = 0; slot < slots_; ++slot) {
        strides[slot][to] = tensors[slot].strides[from];
      }
    }
    shape_[to] *= output.shape[from];
  }
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    tensors[slot].shape = shape_;
    tensors[slot].strides = strides[slot];
  }
}

bool MapPlan::transposes() const {
  return std::ranges::any_of(std::span(operation.tensors).first(slots_), [](const View& view) {
    return std::abs(view.strides[kColumn]) > 1 && std::ranges::count(view.strides, 1) != 0;
  });
}

void MapPlan::describe(Index number, Step& step) {
  grid_.locate(number, step);
  for (std::size_t slot = kInput; slot < slots_; ++slot) load(step, slot);
  store(step, kOutput);
  const Traits& traits = traits_of(operation.code);
  // An LSTM's cell takes two such operations.
  use_vector_unit(step, 1, product(step.extent),
                  traits.cost / (operation.code == Feature::Lstm ? 2 : 1));
}

}  // namespace caper::tensor::core
