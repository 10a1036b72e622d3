#pragma once

#include "afu/tensor/work/whole_operation.hpp"

namespace caper::tensor::core {

/// Runs a plan's steps through the loads, the array, the vector unit and the stores, side by side.
class Pipeline {
 public:
  /// Ends when all of its stores have landed, whether or not it throws.
  afu::Task<> run(Operation operation, const MachineConfig& config);

  void use_threads(unsigned threads) { workspace_.thread_pool.resize(threads); }
  /// Since it was made.
  [[nodiscard]] std::uint64_t busy_cycles() const { return busy_cycles_; }

 private:
  afu::Task<> run_steps(Plan& plan, Work& work);
  /// Stops the other lanes if this one throws.
  afu::Task<> watch(afu::Task<> lane);
  afu::Task<> load_lane(Plan& plan, Work& work);
  afu::Task<> array_lane(Index steps, Work& work);
  afu::Task<> vector_lane(Index steps, Work& work);
  [[nodiscard]] Slots choose_in_place(const Work& work, const Step& step, Slots slots) const;
  void start_loads(Stage& stage, Slots slots);
  void prepare(Stage& stage, Work& work);
  afu::Task<> report_fault();
  [[nodiscard]] bool has_faulted() const {
    return !only_timing_ && workspace_.thread_pool.faulted();
  }
  Stage& stage_of(Index number) { return stages_[static_cast<std::size_t>(number % 2)]; }

  std::array<BufferPair, kSlots> scratchpad_;
  Slots held_in_place_ = 0;
  std::array<Stage, 2> stages_;
  std::array<Transfers, 2> stores_;
  // After the tiles, so that its threads stop before the memory that they use goes.
  Workspace workspace_;
  WholeOperation whole_{workspace_.thread_pool};

  // How many steps each lane has finished with.
  Index requested_ = 0;
  Index multiplied_ = 0;
  Index finished_ = 0;
  afu::Signal progress_;
  bool reporting_ = false;
  bool only_timing_ = false;  ///< The thread pool is at work on the whole operation.
  std::exception_ptr error_;
  std::uint64_t busy_cycles_ = 0;
};

}  // namespace caper::tensor::core
