// What a plan's steps do to their tiles. It takes no modelled time: the plan says how long it
// takes.
#pragma once

#include "afu/tensor/isa/plan/plan.hpp"
#include "afu/tensor/work/buffer.hpp"
#include "afu/tensor/work/thread_pool.hpp"
#include "afu/tensor/work/tile_transfer.hpp"

namespace caper::tensor::core {

/// The offsets of a region's elements, in row-major order.
class Offsets {
 public:
  using Triple = std::array<Index, 3>;

  void list(const Triple& counts, const Triple& strides);
  [[nodiscard]] const std::int32_t* data() const { return offsets_.data(); }
  [[nodiscard]] Index size() const { return std::ssize(offsets_); }

 private:
  std::vector<std::int32_t> offsets_;
  Triple counts_{};
  Triple strides_{};
};

/// A step that is under way.
struct Stage {
  Step step;
  std::array<std::byte*, kSlots> tiles{};
  /// The tiles that are in the program's memory. Their regions' local strides are the program's.
  Slots in_place = 0;
  Buffer pointers;
  Buffer gather;
  Transfers loads;
  bool prepared = false;
  /// For its Multiplication.
  Offsets a_rows, a_taps, b_taps;

  void use_in_place(Slots slots);
};

/// Forms of one tensor's tile on its way to or from a kernel.
struct Staging {
  Buffer wide;
  Buffer arranged;
};

/// What outlasts an operation, so that the next finds its memory and its threads ready.
struct Workspace {
  const Kernels& kernels = *usable_kernels().front();
  TileTransfer tile_transfer;
  std::array<Staging, kSlots> staging;
  // For two tiles of a product's output.
  std::array<Buffer, 2> sums;
  std::array<Staging, 2> biases;
  std::array<Buffer, 2> scales;
  BufferPair wide_input, arranged_input, wide_kernel;
  std::vector<Index> cuts;
  std::vector<RowState> rows;
  ThreadPool thread_pool;
};

/// An embedding's index lay beyond its table.
struct BadIndex : afu::InvalidJob {};

class Work {
 public:
  Work(const Plan& plan, Workspace& workspace)
      : operation_(plan.operation),
        config_(plan.config),
        workspace_(workspace),
        kernels_(workspace.kernels) {}
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  /// How a tile may lie, if it is to be used in the program's memory and not in a copy.
  enum class InPlace : std::uint8_t { Never, Dense, Strided };
  [[nodiscard]] virtual InPlace in_place(const Step& /*step*/, std::size_t /*slot*/) const {
    return InPlace::Never;
  }
  /// Those of the slots whose tiles do lie so.
  [[nodiscard]] Slots in_place_among(const Step& step, Slots slots) const;

  /// Starts the loads that go through a table, which has arrived.
  virtual afu::Task<> follow_pointers(Stage& stage) {
    load_pages(stage);
    co_return;
  }
  /// The same, where no load has to wait for another.
  virtual void load_pages(Stage& /*stage*/) {}
  /// What needs the step's tiles alone. The thread pool may still be at work on the step before.
  virtual void prepare(Stage& /*stage*/) {}
  /// It may leave the thread pool at work. The step before may still be in use_vector(). An output
  /// that is in place may be written already.
  virtual void use_array(Stage& /*stage*/) {}
  virtual void use_vector(Stage& stage) = 0;

 protected:
  /// A tile as float32, in the layout of its region.
  const float* widened(std::size_t slot, const std::byte* tile, Index elements, Buffer& wide);
  /// The same, at the job's precision.
  const float* for_array(std::size_t slot, const std::byte* tile, Index elements, Buffer& wide);
  /// As float32 with these strides, and with what is broadcast repeated.
  const float* arranged(const Stage& stage, std::size_t slot, const Dims& extent,
                        const Dims& strides, Staging& staging);
  const float* arranged(const Stage& stage, std::size_t slot, const Dims& extent,
                        const Dims& strides) {
    return arranged(stage, slot, extent, strides, workspace_.staging[slot]);
  }
  /// Where to put results that have these strides, and then what makes them the output's tile.
  float* results(Stage& stage, std::size_t slot, const Dims& strides);
  void deliver(Stage& stage, std::size_t slot, const Dims& extent, const Dims& strides);
  /// Writes the zeros of padding around that part of an image.
  void clear_around(float* image, const Dims& extent, const Dims& strides, const Patch& down,
                    const Patch& across) const;

  /// For a tile that enters the array, or that finish() makes. Only float32 needs no conversion.
  [[nodiscard]] InPlace in_place_for_array(std::size_t slot) const;

  /// Splits it among the pool's threads. Each calls on_part_done() for the sums that it made.
  void start(const Multiplication& task);
  virtual void on_part_done(Index /*row*/, Index /*column*/, const Multiplication& /*part*/) const {
  }

  const Operation& operation_;
  const MachineConfig& config_;
  Workspace& workspace_;
  const Kernels& kernels_;

 private:
  [[nodiscard]] bool can_use_in_place(const Step& step, std::size_t slot) const;
};

/// The dense strides of images whose channels are innermost.
inline Dims channels_last(const Dims& extent) {
  const Dims dense =
      dense_strides({1, 1, extent[kImage], extent[kHeight], extent[kWidth], extent[kChannel]});
  return {0, 0, dense[2], dense[5], dense[3], dense[4]};
}

/// Copies a tile from one layout in the scratchpad to another. Strides are in elements.
void rearrange(const Kernels& kernels, const void* from, const Dims& from_strides, void* to,
               const Dims& to_strides, const Dims& extent, Index element_bytes = sizeof(float));

/// Whether a product is a multiply by bytes, with the rows of both operands contiguous.
bool multiplies_bytes(const Plan& plan, const Kernels& kernels);

std::unique_ptr<Work> work_for(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> product_work(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> embedding_work(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> map_work(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> row_work(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> pool_work(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> depthwise_work(const Plan& plan, Workspace& workspace);
std::unique_ptr<Work> attention_work(const Plan& plan, Workspace& workspace);

}  // namespace caper::tensor::core
