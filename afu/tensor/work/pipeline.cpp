#include "tensor/work/pipeline.hpp"

#include <bit>

#include "tensor/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

template <typename Visit>
void for_each_slot(Slots slots, Visit visit) {
  for (; slots != 0; slots &= slots - 1) visit(static_cast<std::size_t>(std::countr_zero(slots)));
}

std::unique_ptr<Work> work_for(const Plan& plan, Workshop& shop) {
  // In the order of Family. What is left of a recurrent operation is element-wise.
  constexpr std::array kMakers{product_work, embedding_work, map_work,      row_work,
                               pool_work,    map_work,       attention_work};
  return kMakers[static_cast<std::size_t>(traits_of(plan.operation.code).family)](plan, shop);
}

}  // namespace

afu::Task<> Pipeline::run(const Operation& operation, const Setting& setting) {
  const std::unique_ptr<Plan> plan = plan_for(operation, setting);
  if (plan->steps() == 0) co_return;
  const std::unique_ptr<Work> work = work_for(*plan, shop_);
  requested_ = multiplied_ = finished_ = 0;
  std::array lanes{watch(load_lane(*plan, *work)), watch(array_lane(plan->steps(), *work)),
                   watch(vector_lane(plan->steps(), *work))};
  for (afu::Task<>& lane : lanes) co_await lane;
  for (Stage& stage : stages_) stage.loads.cancel();
  for (Transfers& stores : stores_) {
    if (!stores.empty()) co_await watch(stores.arrival());
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

afu::Task<> Pipeline::watch(afu::Task<> lane) {
  try {
    co_await lane;
  } catch (...) {
    if (!error_) error_ = std::current_exception();
    progress_.notify();
  }
}

void Pipeline::start_loads(Stage& stage, Slots slots) {
  for_each_slot(slots, [&](std::size_t slot) {
    const Box& box = stage.step.boxes[slot];
    BufferPair& pair = scratchpad_[slot];
    pair.current ^= 1;
    shop_.mover.load(box, pair.buffers[pair.current].bytes(box.bytes()), stage.loads);
  });
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    stage.tiles[slot] = scratchpad_[slot].buffers[scratchpad_[slot].current].data();
  }
}

afu::Task<> Pipeline::load_lane(Plan& plan, Work& work) {
  for (; requested_ < plan.steps(); ++requested_, progress_.notify()) {
    while (finished_ + 2 <= requested_ && !error_) co_await progress_;
    if (error_) co_return;
    Stage& stage = stage_of(requested_);
    plan.advance(stage.step);
    if (stage.step.scattered.count != 0) {
      start_loads(stage, stage.step.lookups);
      co_await stage.loads.arrival();
      co_await work.follow_pointers(stage);
    }
    start_loads(stage, stage.step.loads);
  }
}

afu::Task<> Pipeline::array_lane(Index steps, Work& work) {
  for (; multiplied_ < steps; ++multiplied_, progress_.notify()) {
    while (requested_ == multiplied_ && !error_) co_await progress_;
    if (error_) co_return;
    Stage& stage = stage_of(multiplied_);
    co_await stage.loads.arrival();
    while (stage.step.follows_vector && finished_ < multiplied_ && !error_) co_await progress_;
    if (error_) co_return;
    const Effort& effort = stage.step.effort;
    if (effort.array_cycles == 0) continue;
    work.use_array(stage);
    co_await afu::compute(static_cast<std::uint64_t>(effort.array_cycles));
    shop_.crew.finish();
    busy_cycles_ += static_cast<std::uint64_t>(effort.busy_cycles);
  }
}

afu::Task<> Pipeline::vector_lane(Index steps, Work& work) {
  for (std::size_t turn = 0; finished_ < steps; ++finished_, progress_.notify()) {
    while (multiplied_ == finished_ && !error_) co_await progress_;
    if (error_) co_return;
    Stage& stage = stage_of(finished_);
    const Step& step = stage.step;
    if (step.effort.vector_cycles == 0) continue;
    if (step.stores != 0) {
      turn ^= 1;
      if (!stores_[turn].empty()) co_await stores_[turn].arrival();
    }
    for_each_slot(step.stores, [&](std::size_t slot) {
      stage.tiles[slot] = scratchpad_[slot].buffers[turn].bytes(step.boxes[slot].bytes());
    });
    work.use_vector(stage);
    co_await afu::compute(static_cast<std::uint64_t>(step.effort.vector_cycles));
    for_each_slot(step.stores, [&](std::size_t slot) {
      shop_.mover.store(step.boxes[slot], stage.tiles[slot], stores_[turn]);
    });
  }
}

}  // namespace caper::tensor::core
