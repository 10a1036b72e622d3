// How an operation is cut into steps. The AFU runs them, and the cost model only counts them.
//
// A step loads tiles, uses the array, then the vector unit, and stores tiles. Each stage takes the
// steps in order, and a step may begin once the one before the last has left the vector unit.
#pragma once

#include <bit>
#include <memory>

#include "afu/tensor/isa/plan/strided_region.hpp"

namespace caper::tensor::core {

inline Precision precision_of(const Operation& operation, Precision of_job) {
  return operation.code == Feature::Matmul && operation.has(kScaled) ? Precision::Int8 : of_job;
}

/// The machine, and a job's precision.
struct MachineConfig {
  /// Two each for either operand, the bias, the sums and the output.
  static constexpr Index kBuffers = 10;

  explicit MachineConfig(const Arguments& arguments)
      : array(arguments.machine.array_size),
        lanes(arguments.machine.vector_width),
        capacity(Index{arguments.machine.scratchpad_kib} * 1024 / kBuffers / 128 * 32),
        precision(arguments.precision),
        passes(precision == Precision::Float32 ? arguments.float32_passes : 1) {}

  /// With the precision that this operation has in such a job.
  [[nodiscard]] MachineConfig of(const Operation& operation) const {
    MachineConfig own = *this;
    if (precision_of(operation, precision) == precision) return own;
    own.precision = Precision::Int8;
    own.passes = 1;
    return own;
  }

  Index array;
  Index lanes;
  Index capacity;  ///< Of a buffer, in elements of up to 4 bytes.
  Precision precision;
  Index passes;  ///< Through the array, for each row.
};

/// What tensor-rtl's registers and its choice of tiles add to an operation, as measured on it.
inline constexpr Index kSequencerCycles = 23;

/// One bit for each of an operation's tensors.
using Slots = unsigned;
constexpr Slots slot_bit(std::size_t slot) { return 1U << slot; }

template <typename Visit>
void for_each_slot(Slots slots, Visit visit) {
  for (; slots != 0; slots &= slots - 1) visit(static_cast<std::size_t>(std::countr_zero(slots)));
}

struct StepCost {
  Index array_cycles = 0;
  Index busy_cycles = 0;  ///< Those of them in which a row enters the array.
  Index vector_cycles = 0;
  Index multiply_adds = 0;
  Index lane_operations = 0;
};

/// Tiles that are found through a table of pointers.
struct Gather {
  Index count = 0;
  StridedRegion each{};  ///< Its address is an offset from the pointer.
  bool indexed = false;
};

struct Step {
  Dims origin{};
  Dims extent{};
  int pass = 0;
  /// Of the steps that make one tile of the output.
  bool first = true;
  bool last = true;
  /// Its use of the array needs what the step before has made in the vector unit.
  bool follows_vector = false;
  Slots inputs = 0;
  Slots lookups = 0;  ///< Tables, which must arrive before the rest can be asked for.
  Slots loads = 0;
  Slots stores = 0;
  StepCost cost{};
  Gather gather{};
  /// Valid for its inputs, whether or not it has to load them, and for its stores.
  std::array<StridedRegion, kSlots> regions{};
};

/// A shape in tiles, which are numbered in row-major order.
class Grid {
 public:
  Grid() = default;
  Grid(const Dims& shape, const Dims& tile);

  [[nodiscard]] Index count() const { return product(counts_); }
  /// Sets the dimensions from `first` up to `end`, and returns what is left of the number.
  Index locate(Index number, Step& step, std::size_t first = 0, std::size_t end = kRank) const;
  [[nodiscard]] const Dims& counts() const { return counts_; }

 private:
  Dims shape_{};
  Dims tile_{};
  Dims counts_{};
};

class Plan {
 public:
  Plan(const Operation& its_operation, const MachineConfig& its_config)
      : operation(its_operation), config(its_config.of(its_operation)) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  [[nodiscard]] Index steps() const { return steps_; }
  /// Describes the next step.
  void advance(Step& step);
  /// So many steps in a row make one part of the output, which needs no other part.
  [[nodiscard]] virtual Index steps_in_chain() const { return 1; }
  /// Makes the first step of that chain the next.
  void skip_to(Index chain) { next_ = chain * steps_in_chain(); }

  /// A plan may put its tensors' dimensions in an order that suits it.
  Operation operation;
  const MachineConfig config;

 protected:
  virtual void describe(Index number, Step& step) = 0;
  static void clear(Step& step);

  /// Loads the tile, unless the scratchpad holds it from the step before. True if it does load it.
  bool load(Step& step, std::size_t slot, const StridedRegion& region);
  bool load(Step& step, std::size_t slot) {
    return load(step, slot, StridedRegion(operation.tensors[slot], step.origin, step.extent));
  }
  void store(Step& step, std::size_t slot, const StridedRegion& region);
  void store(Step& step, std::size_t slot) {
    store(step, slot, StridedRegion(operation.tensors[slot], step.origin, step.extent));
  }
  /// The array's time for `count` products of rows x depth by depth x columns.
  void multiply(Step& step, Index rows, Index depth, Index columns, Index count = 1) const;
  /// The vector unit's time for that many rows, at `cost` operations for each element.
  void use_vector_unit(Step& step, Index rows, Index length, Index cost) const;
  /// About half, and whole lines and arrays if it is large enough.
  [[nodiscard]] Index halved(Index size) const;

  Index steps_ = 0;

 private:
  Index next_ = 0;
  Slots held_ = 0;
  std::array<StridedRegion, kSlots> held_regions_{};
};

/// For an operation that check() has passed, and that is not recurrent.
std::unique_ptr<Plan> plan_for(const Operation& operation, const MachineConfig& config);

}  // namespace caper::tensor::core
