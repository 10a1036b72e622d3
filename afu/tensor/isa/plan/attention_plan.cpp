#include "afu/tensor/isa/plan/attention_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

AttentionPlan::AttentionPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config) {
  const auto& tensors = operation.tensors;
  Dims shape = tensors[kOutput].shape;
  if (product(shape) == 0) return;
  const Index page = tensors[kKey].shape[kRow];
  keys_ = paged() ? operation.count : page;
  const Index width = std::max(tensors[kQuery].shape[kColumn], shape[kColumn]);
  shape[kColumn] = keys_;
  Dims tile{1, 1, 1, 1, shape[kRow], config.capacity / width};
  while (tile[kRow] * std::max(keys_, width) > config.capacity) tile[kRow] = halved(tile[kRow]);
  if (paged()) tile[kColumn] = std::min(tile[kColumn] / page, config.capacity / 2) * page;
  // Small heads go together, or each would wait for the link, and cross it in short runs.
  constexpr Index kSmallTile = 16384;
  const Index head = std::max(shape[kRow] * std::max(keys_, width), keys_ * width);
  if (tile[kRow] == shape[kRow] && tile[kColumn] >= keys_)
    tile[kHead] = std::clamp<Index>(std::min(config.capacity, kSmallTile) / head, 1, shape[kHead]);
  grid_ = Grid(shape, tile);
  steps_ = product({2, grid_.count(), 1, 1, 1, 1});
}

Index AttentionPlan::cached_head(const Step& step, Index head) const {
  const View& view = operation.tensors[step.pass == 0 ? kKey : kValue];
  return (step.origin[kHead] + head) / (operation.tensors[kQuery].shape[kHead] / view.shape[kHead]);
}

StridedRegion AttentionPlan::cached(const Step& step, Index count) const {
  const View& view = operation.tensors[step.pass == 0 ? kKey : kValue];
  Dims origin = step.origin;
  origin[kHead] = cached_head(step, 0);
  const Index heads = cached_head(step, step.extent[kHead] - 1) - origin[kHead] + 1;
  origin[kRow] = paged() ? 0 : step.origin[kColumn];
  origin[kColumn] = 0;
  return {view, origin, {1, 1, 1, heads, count, view.shape[kColumn]}};
}

void AttentionPlan::describe(Index number, Step& step) {
  const auto& tensors = operation.tensors;
  const Index rest = grid_.locate(number, step, kColumn);
  grid_.locate(rest / 2, step, 0, kColumn);
  step.pass = static_cast<int>(rest % 2);
  const Index heads = step.extent[kHead];
  const Index rows = step.extent[kRow];
  const Index count = step.extent[kColumn];
  step.first = step.origin[kColumn] == 0;
  step.last = step.origin[kColumn] + count == keys_;
  const auto of_queries = [&](std::size_t slot, Index width) {
    Dims origin = step.origin;
    origin[kColumn] = 0;
    return StridedRegion(tensors[slot], origin, {1, 1, 1, heads, rows, width});
  };

  if (paged()) {
    const std::size_t table = step.pass == 0 ? kKeyPages : kValuePages;
    const Index page = tensors[kKey].shape[kRow];
    const Index pages = divide_up(count, page);
    if (load(step, table,
             StridedRegion(tensors[table], {0, 0, 0, 0, 0, step.origin[kColumn] / page},
                           {1, 1, 1, 1, 1, pages}))) {
      std::swap(step.lookups, step.loads);
    }
    step.gather = {.count = pages, .each = cached(step, std::min(page, count))};
  } else {
    load(step, step.pass == 0 ? kKey : kValue, cached(step, count));
  }

  if (step.pass == 0) {
    const Index depth = tensors[kQuery].shape[kColumn];
    load(step, kQuery, of_queries(kQuery, depth));
    multiply(step, rows, depth, count, heads);
    if (!step.last) return;
    if (tensors[kMask]) load(step, kMask, of_queries(kMask, keys_));
    return use_vector_unit(step, heads * rows, keys_, traits_of(operation.code).cost);
  }
  const Index width = tensors[kOutput].shape[kColumn];
  step.follows_vector = step.first;
  multiply(step, rows, count, width, heads);
  if (!step.last) return;
  store(step, kOutput, of_queries(kOutput, width));
  use_vector_unit(step, heads * rows, width, 1);
}

}  // namespace caper::tensor::core
