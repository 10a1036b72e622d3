#include "afu/tensor/work/pipeline.hpp"

#include "afu/kit/in_place.hpp"
#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

constexpr const char* kWasGone = "its memory was gone for a moment";

/// The buffer to transfer, or null for a tile that is used in place.
std::byte* buffer_of(const Stage& stage, std::size_t slot) {
  return (stage.in_place & slot_bit(slot)) != 0 ? nullptr : stage.tiles[slot];
}

}  // namespace

afu::Task<> Pipeline::run(Operation operation, const MachineConfig& config) {
  std::unique_ptr<Plan> plan = plan_for(operation, config);
  if (plan->steps() == 0) co_return;
  co_await afu::compute(kSequencerCycles);
  workspace_.thread_pool.use(afu::in_place_guard());
  std::unique_ptr<Work> work = work_for(*plan, workspace_);
  // If this is cancelled, the thread pool may still be using the work.
  const std::unique_ptr<ThreadPool, void (*)(ThreadPool*)> waits(
      &workspace_.thread_pool, [](ThreadPool* thread_pool) { thread_pool->finish(); });
  only_timing_ = whole_.begin(operation, *plan);
  co_await run_steps(*plan, *work);
  if (!only_timing_ || whole_.end()) co_return;
  // Tile by tile, the fault is found again with its address.
  only_timing_ = false;
  plan = plan_for(operation, config);
  work = work_for(*plan, workspace_);
  workspace_.thread_pool.use(afu::in_place_guard());
  co_await run_steps(*plan, *work);
  throw afu::BadAddress(operation.tensors[kOutput].address, false, kWasGone);
}

afu::Task<> Pipeline::run_steps(Plan& plan, Work& work) {
  requested_ = multiplied_ = finished_ = 0;
  reporting_ = false;
  held_in_place_ = stages_[0].in_place = stages_[1].in_place = 0;
  std::array lanes{watch(load_lane(plan, work)), watch(array_lane(plan.steps(), work)),
                   watch(vector_lane(plan.steps(), work))};
  for (afu::Task<>& lane : lanes) co_await lane;
  for (Stage& stage : stages_) stage.loads.cancel();
  for (Transfers& stores : stores_) {
    if (!stores.empty()) co_await watch(stores.wait_all());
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

Slots Pipeline::choose_in_place(const Work& work, const Step& step, Slots slots) const {
  if (only_timing_) return slots;
  return workspace_.thread_pool.is_guarded() ? work.in_place_among(step, slots) : 0;
}

void Pipeline::start_loads(Stage& stage, Slots slots) {
  for_each_slot(stage.step.inputs & ~held_in_place_, [&](std::size_t slot) {
    BufferPair& pair = scratchpad_[slot];
    stage.tiles[slot] = (slots & slot_bit(slot)) != 0
                            ? pair.next().bytes(stage.step.regions[slot].bytes())
                            : pair.current().data();
  });
  for_each_slot(slots, [&](std::size_t slot) {
    workspace_.tile_transfer.load(stage.step.regions[slot], buffer_of(stage, slot), stage.loads);
  });
}

/// Makes real accesses of the tiles that were used in place, so that the PSL reports the address.
afu::Task<> Pipeline::report_fault() {
  // Either lane may notice the other's fault, and meanwhile the stages move on.
  if (std::exchange(reporting_, true)) co_return;
  std::vector<std::pair<StridedRegion, bool>> suspects;
  for (const Stage& stage : stages_) {
    for_each_slot(stage.in_place, [&](std::size_t slot) {
      suspects.emplace_back(stage.step.regions[slot], (stage.step.stores & slot_bit(slot)) != 0);
    });
  }
  Buffer copy;
  Transfers accesses;
  for (const auto& [region, stored] : suspects) {
    workspace_.tile_transfer.load(region, copy.bytes(region.bytes()), accesses);
    co_await accesses.wait_all();
    if (stored) workspace_.tile_transfer.store(region, copy.data(), accesses);
    co_await accesses.wait_all();
  }
  throw afu::BadAddress(suspects.empty() ? 0 : suspects.front().first.address, false, kWasGone);
}

afu::Task<> Pipeline::load_lane(Plan& plan, Work& work) {
  for (; requested_ < plan.steps(); ++requested_, progress_.notify()) {
    while (finished_ + 2 <= requested_ && !error_) co_await progress_;
    if (error_) co_return;
    Stage& stage = stage_of(requested_);
    plan.advance(stage.step);
    stage.prepared = false;
    Step& step = stage.step;
    held_in_place_ = (held_in_place_ & ~step.loads) | choose_in_place(work, step, step.loads);
    stage.use_in_place((held_in_place_ & step.inputs) | choose_in_place(work, step, step.stores));
    if (step.gather.count != 0) {
      start_loads(stage, step.lookups);
      co_await stage.loads.wait_all();
      if (only_timing_) {
        workspace_.tile_transfer.use(TileTransfer::Mode::OnlyTiming);
        work.load_pages(stage);
        workspace_.tile_transfer.use(TileTransfer::Mode::Timed);
      } else {
        co_await work.follow_pointers(stage);
      }
    }
    start_loads(stage, step.loads);
  }
}

void Pipeline::prepare(Stage& stage, Work& work) {
  if (!only_timing_ && !std::exchange(stage.prepared, true))
    workspace_.thread_pool.run_guarded([&] { work.prepare(stage); });
}

afu::Task<> Pipeline::array_lane(Index steps, Work& work) {
  for (; multiplied_ < steps; ++multiplied_, progress_.notify()) {
    while (requested_ == multiplied_ && !error_) co_await progress_;
    if (error_) co_return;
    Stage& stage = stage_of(multiplied_);
    co_await stage.loads.wait_all();
    while (stage.step.follows_vector && finished_ < multiplied_ && !error_) co_await progress_;
    if (error_) co_return;
    const StepCost& cost = stage.step.cost;
    if (cost.array_cycles == 0) continue;
    prepare(stage, work);
    if (!only_timing_) workspace_.thread_pool.run_guarded([&] { work.use_array(stage); });
    co_await afu::compute(static_cast<std::uint64_t>(cost.array_cycles));
    // Meanwhile the thread pool is still at work on this step.
    if (Stage& next = stage_of(multiplied_ + 1);
        !only_timing_ && requested_ > multiplied_ + 1 && next.loads.all_done())
      prepare(next, work);
    if (!only_timing_) workspace_.thread_pool.finish();
    if (has_faulted()) {
      co_await report_fault();
      co_return;
    }
    busy_cycles_ += static_cast<std::uint64_t>(cost.busy_cycles);
  }
}

afu::Task<> Pipeline::vector_lane(Index steps, Work& work) {
  for (std::size_t turn = 0; finished_ < steps; ++finished_, progress_.notify()) {
    while (multiplied_ == finished_ && !error_) co_await progress_;
    if (error_) co_return;
    Stage& stage = stage_of(finished_);
    const Step& step = stage.step;
    if (step.cost.vector_cycles == 0) continue;
    if (step.stores != 0) {
      turn ^= 1;
      if (!stores_[turn].empty()) co_await stores_[turn].wait_all();
    }
    for_each_slot(step.stores & ~stage.in_place, [&](std::size_t slot) {
      stage.tiles[slot] = scratchpad_[slot].next().bytes(step.regions[slot].bytes());
    });
    only_timing_ ? whole_.keep_up(finished_)
                 : workspace_.thread_pool.run_guarded([&] { work.use_vector(stage); });
    if (has_faulted()) {
      co_await report_fault();
      co_return;
    }
    co_await afu::compute(static_cast<std::uint64_t>(step.cost.vector_cycles));
    for_each_slot(step.stores, [&](std::size_t slot) {
      workspace_.tile_transfer.store(step.regions[slot], buffer_of(stage, slot), stores_[turn]);
    });
  }
}

}  // namespace caper::tensor::core
