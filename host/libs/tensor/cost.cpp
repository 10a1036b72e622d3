// Follows the AFU's own plans, with a formula in place of the service layer.

#include <unordered_set>

#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/lowering.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "host/libs/tensor/encoding.hpp"
#include "psl_model/interface/range.hpp"

namespace caper::tensor {
namespace {

using core::Index;
using psl::kLineBytes;

/// The commands for some runs of bytes. Those for one line wait for each other.
struct Commands {
  void add_run(std::uint64_t address, std::uint64_t bytes, bool store) {
    while (bytes != 0) {
      const std::uint64_t whole = address % kLineBytes == 0 ? bytes / kLineBytes : 0;
      std::uint64_t size = store ? psl::write_size(address, bytes)
                                 : std::min(bytes, kLineBytes - address % kLineBytes);
      const bool same_line = address / kLineBytes == line;
      if (whole != 0) size = whole * kLineBytes;
      if (store || !same_line || whole != 0) {
        chain = same_line ? chain + 1 : 1;
        longest_chain = std::max(longest_chain, chain);
        count += static_cast<double>(std::max<std::uint64_t>(whole, 1));
        round_trips += whole != 0 ? static_cast<double>(whole) : chain;
      }
      address += size;
      bytes -= size;
      line = (address - 1) / kLineBytes;
    }
  }

  double count = 0;
  double round_trips = 0;  ///< For which they hold their tags, added up.
  double longest_chain = 0;
  double chain = 0;
  std::uint64_t line = ~std::uint64_t{0};
};

/// When each part of the AFU is next free, and the totals so far.
class Timeline {
 public:
  Timeline(const core::MachineConfig& config, const Link& link) : config_(config), link_(link) {}

  void run(const core::Operation& operation) {
    const auto slots = static_cast<Index>(core::slots_of(operation));
    const auto common = static_cast<Index>(core::kCommonSlots);
    for (const Index lines : {1 + common, slots - common}) {
      core::StridedRegion descriptor;
      descriptor.elements = 1;
      descriptor.run_bytes = lines * Index{kLineBytes};
      if (lines > 0) totals.cycles = transfer(descriptor, false, totals.cycles);
    }
    const core::Lowering lowering(operation);
    const core::Lowering::PartCounts part_counts = lowering.part_counts();
    Index part = 0;
    const auto run_parts = [&](Index count) {
      for (; count > 0; --count) run_plan(*plan_for(lowering.part(part++), config_));
    };
    for (Index direction = 0; direction < part_counts.directions; ++direction) {
      run_parts(part_counts.opening);
      const Index closing = part + part_counts.times * part_counts.each_time;
      sample(part_counts.times, [&](Index /*time*/) { run_parts(part_counts.each_time); });
      part = closing;
      run_parts(part_counts.closing);
    }
  }

  struct Totals {
    double cycles = 0;
    double bytes_read = 0;
    double bytes_written = 0;
    double multiply_adds = 0;
    double busy_cycles = 0;
    double lane_operations = 0;
  } totals;

 private:
  /// Beyond so many, the rest are taken to be like those before.
  template <typename Visit>
  void sample(Index count, Visit visit) {
    constexpr Index kMostVisits = 1 << 16;
    const Totals before = totals;
    for (Index number = 0; number < std::min(count, kMostVisits); ++number) visit(number);
    if (count <= kMostVisits) return;
    for (const auto field :
         {&Totals::cycles, &Totals::bytes_read, &Totals::bytes_written, &Totals::multiply_adds,
          &Totals::busy_cycles, &Totals::lane_operations}) {
      totals.*field = before.*field +
                      (totals.*field - before.*field) * static_cast<double>(count) / kMostVisits;
    }
  }

  /// How many of its lines evict one of the program's from the host's cache.
  double evictions(const core::StridedRegion& region, double lines, Index times) {
    const double first = link_.unused_cache_bytes / kLineBytes;
    const double last = first + link_.host_cache_bytes / kLineBytes;
    // Where gathered blocks lie is not known, so they are taken to be few and used often.
    if (lines_moved_ >= last || times > 1 || !tiles_moved_.insert(region.address).second) return 0;
    const double before = std::exchange(lines_moved_, lines_moved_ + lines);
    return std::clamp(lines_moved_, first, last) - std::clamp(before, first, last);
  }

  /// The cycles that reads save by getting ahead of a long stream's pace.
  double burst_gain(double lines, double period, double start) {
    const double lead = link_.burst_bytes / kLineBytes * period;
    const double ahead = std::max(paced_until_ - start, 0.0);
    paced_until_ = start + ahead + lines * period;
    if (link_.burst_gb_per_s <= link_.read_gb_per_s) return 0;
    const double most = lines * period * (1 - link_.read_gb_per_s / link_.burst_gb_per_s);
    return std::clamp(lead - ahead, 0.0, most);
  }

  /// Gives the cycle of its last response.
  double transfer(const core::StridedRegion& region, bool store, double at, Index times = 1) {
    // After so many, runs of floats repeat their places in a line.
    constexpr Index kSampledRuns = 32;
    if (region.runs() * times == 0) return at;
    const Index sampled = std::min(region.counts[0], kSampledRuns);
    Commands commands;
    for (Index run = 0; run < sampled; ++run) {
      commands.add_run(region.address + static_cast<std::uint64_t>(run * region.pitches[0]),
                       static_cast<std::uint64_t>(region.run_bytes), store);
    }
    const auto runs = static_cast<double>(region.runs() * times);
    const double scale = runs / static_cast<double>(sampled);
    const double cycles_in_a_ns = link_.clock_mhz / 1000;
    const double latency = (store ? link_.write_ns : link_.read_ns) * cycles_in_a_ns;
    // The pins carry half a line in a cycle.
    const double period = std::max(
        kLineBytes / (store ? link_.write_gb_per_s : link_.read_gb_per_s) * cycles_in_a_ns, 2.0);
    const double lines = commands.count * scale;
    const double evicting = evictions(region, lines, times) * cycles_in_a_ns *
                            (store ? link_.write_eviction_ns : link_.read_eviction_ns);
    const double start = std::max(at, port_free_);
    const double gain = store ? 0 : burst_gain(lines, period, start);
    const double on_link = std::max(lines * period - gain + evicting, runs);
    const double on_tags =
        commands.round_trips * scale * latency / std::min(link_.credits, core::kTags);
    (store ? totals.bytes_written : totals.bytes_read) +=
        store ? runs * static_cast<double>(region.run_bytes) : commands.count * scale * kLineBytes;
    port_free_ = start + std::max(on_link, on_tags);
    const double tail = commands.longest_chain * latency;
    return start + std::max(on_link + tail, on_tags + tail / 2);
  }

  double transfer_all(const core::Step& step, core::Slots slots, bool store, double at) {
    double done = at;
    core::for_each_slot(slots, [&](std::size_t slot) {
      done = std::max(done, transfer(step.regions[slot], store, at));
    });
    return done;
  }

  /// Gives the cycle in which its tiles have all arrived, and moves `at` past its lookups.
  double load(const core::Step& step, double& at) {
    const core::Gather& gather = step.gather;
    if (gather.count == 0) return transfer_all(step, step.loads, false, at);
    at = transfer_all(step, step.lookups, false, at);
    if (gather.indexed) {
      at = transfer(core::StridedRegion({.type = DataType::Pointer}, {}, core::kOnes), false, at,
                    gather.count);
    }
    // Where blocks lie is not known, so each is taken to begin in the middle of a line.
    core::StridedRegion each = gather.each;
    each.address += kLineBytes / 2;
    const double gathered = transfer(each, false, at, gather.count);
    return std::max(gathered, transfer_all(step, step.loads, false, at));
  }

  void run_plan(core::Plan& plan) {
    if (plan.steps() == 0) return;
    double requested = totals.cycles + core::kSequencerCycles;
    double multiplied = requested;
    std::array finished{requested, requested};
    std::array stored = finished;
    std::size_t turn = 0;
    std::array<core::Step, 2> steps;
    // A step's stores go out just before the loads of the next but one.
    const auto store = [&](std::size_t side) {
      if (steps[side].stores == 0) return;
      stored[turn ^= 1] =
          transfer_all(steps[side], std::exchange(steps[side].stores, 0), true, finished[side]);
    };
    sample(plan.steps(), [&](Index number) {
      const auto side = static_cast<std::size_t>(number % 2);
      store(side);
      core::Step& step = steps[side];
      plan.advance(step);
      requested = std::max(requested, finished[side]);
      const double loaded = load(step, requested);
      const core::StepCost& cost = step.cost;
      multiplied = std::max({multiplied, loaded, step.follows_vector ? finished[side ^ 1] : 0}) +
                   static_cast<double>(cost.array_cycles);
      const double buffer_free =
          step.stores == 0 ? 0 : stored[steps[side ^ 1].stores != 0 ? turn : turn ^ 1];
      totals.cycles = finished[side] = std::max({multiplied, finished[side ^ 1], buffer_free}) +
                                       static_cast<double>(cost.vector_cycles);
      totals.multiply_adds += static_cast<double>(cost.multiply_adds);
      totals.busy_cycles += static_cast<double>(cost.busy_cycles);
      totals.lane_operations += static_cast<double>(cost.lane_operations);
    });
    store(static_cast<std::size_t>(plan.steps() % 2));
    store(static_cast<std::size_t>(plan.steps() % 2) ^ 1);
    totals.cycles = std::max({totals.cycles, stored[0], stored[1]});
  }

  core::MachineConfig config_;
  Link link_;
  double port_free_ = 0;
  double paced_until_ = 0;
  double lines_moved_ = 0;
  std::unordered_set<std::uint64_t> tiles_moved_;
};

double joules_of(const Timeline::Totals& totals, const core::MachineConfig& config,
                 const EnergyAssumptions& energy) {
  const auto precision = static_cast<std::size_t>(config.precision);
  const double multiply_add =
      std::array{energy.float32_multiply_add_pj, energy.bfloat16_multiply_add_pj,
                 energy.int8_multiply_add_pj}[precision];
  // For a row that enters the array, each column reads an operand, and reads and writes a sum.
  const double row_bytes = static_cast<double>(config.array) * (std::array{4, 2, 1}[precision] + 8);
  const double moved = totals.bytes_read + totals.bytes_written;
  const double rows = totals.busy_cycles / static_cast<double>(config.passes);
  return 1e-12 *
         (totals.multiply_adds * multiply_add + totals.lane_operations * energy.lane_operation_pj +
          (moved + rows * row_bytes) * energy.scratchpad_pj_per_byte +
          moved * energy.memory_pj_per_byte);
}

}  // namespace

Cost estimate(const Job& job, const Design& design, const Link& link,
              const EnergyAssumptions& energy) {
  const core::MachineConfig config(detail::arguments_for(design, job.precision));
  Link clocked = link;
  clocked.clock_mhz = design.clock_mhz.value_or(link.clock_mhz);
  const bool usable = clocked.clock_mhz > 0 && link.credits > 0 && link.read_gb_per_s > 0 &&
                      link.write_gb_per_s > 0 && link.read_ns >= 0 && link.write_ns >= 0;
  if (!usable) {
    throw std::invalid_argument(
        "a link needs a clock, credits and bandwidth: begin with Link::of()");
  }
  Timeline timeline(config, clocked);
  double joules = 0;
  double cell_passes = 0;
  for (std::size_t index = 0; index < job.operations.size(); ++index) {
    const Operation& operation = job.operations[index];
    try {
      detail::Encoded::of(operation).check(config);
      const core::Operation& wire = detail::Encoded::of(operation).wire;
      const core::MachineConfig own = config.of(wire);
      const Timeline::Totals before = timeline.totals;
      timeline.run(wire);
      joules += joules_of(timeline.totals, own, energy) - joules_of(before, own, energy);
      cell_passes +=
          (timeline.totals.multiply_adds - before.multiply_adds) * static_cast<double>(own.passes);
    } catch (const core::InvalidOperation& refusal) {
      throw OperationError("estimate", index, operation.name(), refusal.what());
    }
  }
  const Timeline::Totals& totals = timeline.totals;
  const double seconds = totals.cycles / clocked.clock_mhz / 1e6;
  const double cell_cycles = totals.cycles * static_cast<double>(config.array * config.array);
  return {.cycles = totals.cycles,
          .seconds = seconds,
          .bytes_read = totals.bytes_read,
          .bytes_written = totals.bytes_written,
          .multiply_adds = totals.multiply_adds,
          .array_utilisation = cell_passes / std::max(cell_cycles, 1.0),
          .joules = joules + seconds * energy.idle_watts};
}

}  // namespace caper::tensor
