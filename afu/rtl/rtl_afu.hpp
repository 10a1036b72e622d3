// Makes an AfuPort of a simulated design and an adapter for its pins.
//
// A Design hosts a simulator, and is made from the AfuOptions. Its inputs are all 0 at first, and
// any of its calls may throw.
//   void open(AfuOptions)   The part of setting up that can fail.
//   Pins& pins()            The top module's ports, as members of one object.
//   void settle(Instant)    The design takes its present inputs, and its outputs can then be read.
//   void apply(Instant)     The same, where no output is read before the next settle().
//   void apply_clocks(Instant)  The same again, where only clocks have changed since a settle().
//   bool traces(Cycle)      Whether a waveform wants that cycle.
//   void dump()             Adds the present instant to the waveform.
//   void end_first_reset()  The design's assertions count from now on.
//   void note_halt(Cycle)   That cycle has thrown.
//   void finish(run_final, guarded)  Ends the simulation, passing each step to `guarded`.
//   state(), read_through() As for an AfuPort, and kRecordsWaves as for a Module.
// One that can skip cycles also has these.
//   SteadyState* steady_state()  Called once. Null if it can't after all.
//   Cycle next_traced(Cycle)     The first cycle from that one on that a waveform wants.
//   void jump(Instant)           Only the time moves on.
//
// An Adapter is made from the Design's Pins and the AfuOptions.
//   unsigned cycle(Design&, const ToAfu&, FromAfu&, Cycle)  Runs one, and returns its signals.
//   Cycle idle_until()  After a cycle with no input: as in WaitingDesign::Step.
//   It may need watch() before such a cycle, and skip(Cycle) for the cycles that then don't run.
//   It may also have has_work_due() and burst_of() as an AfuPort does, and a static layout().
#pragma once

#include <algorithm>
#include <exception>
#include <string>

#include "afu/rtl/instant.hpp"
#include "afu/rtl/skipping/skipper.hpp"
#include "afu/rtl/verilator/leak_suppression.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::rtl {

/// Compile it with the design's code, so that a cycle can be inlined.
template <typename Design, typename Adapter>
class RtlAfu final : public psl::AfuPort, WaitingDesign {
 public:
  explicit RtlAfu(const psl::AfuOptions& options)
      : design_(options), adapter_(design_.pins(), options), skipper_(steady_state(options)) {
    guarded([&] { design_.open(options); });
  }

  bool finish() noexcept override {
    bool passed = true;
    design_.finish(halt_reason_.empty() && cycle_ != 0,
                   [&](auto step) { passed = guarded(step) && passed; });
    return passed;
  }

  void read_through(psl::InputFiles& files) noexcept override { design_.read_through(files); }

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle limit) noexcept override {
    const psl::Cycle first = cycle_;
    if ((in.signals & psl::ToAfu::kJob) != 0)
      first_job_command_ = std::min(first_job_command_, first);
    if (halt_reason_.empty() && guarded([&] { run(in, out, first + limit); })) [[likely]] {
      return cycle_ - first;
    }
    guarded([&] { design_.note_halt(cycle_); });
    out.signals = psl::FromAfu::kHalted;
    return ++cycle_ - first;
  }

  [[nodiscard]] const char* halt_reason() const noexcept override { return halt_reason_.c_str(); }

  [[nodiscard]] std::span<const std::byte> state() const noexcept override {
    return design_.state();
  }

  [[nodiscard]] bool has_work_due() const noexcept override {
    if constexpr (requires { adapter_.has_work_due(); }) return adapter_.has_work_due();
    return false;
  }

  [[nodiscard]] const psl::AxiBurst* burst_of(psl::Tag tag) const noexcept override {
    if constexpr (requires { adapter_.burst_of(tag); }) return adapter_.burst_of(tag);
    return nullptr;
  }

 private:
  static constexpr bool kSkips = requires(Design design) { design.steady_state(); };
  static constexpr psl::ToAfu kNothing{};

  /// The design, without a second copy of its code where cycles are seldom run.
  struct OutOfLine {
    auto& pins() { return design.pins(); }
    [[gnu::noinline]] void settle(Instant now) { design.settle(now); }
    void apply(Instant now) { settle(now); }
    [[gnu::noinline]] void apply_clocks(Instant now) { design.apply_clocks(now); }
    bool traces(psl::Cycle cycle) { return design.traces(cycle); }
    void dump() { design.dump(); }

    Design& design;
  };

  SteadyState* steady_state(const psl::AfuOptions& options) {
    if constexpr (kSkips) return options.skips ? design_.steady_state() : nullptr;
    return nullptr;
  }

  template <typename Work>
  bool guarded(Work work) noexcept {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      if (halt_reason_.empty()) halt_reason_ = error.what();
    } catch (...) {  // NOLINT(bugprone-empty-catch): given its reason below.
    }
    if (halt_reason_.empty()) halt_reason_ = "the AFU threw an exception";
    return false;
  }

  void run(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle end) {
    if (kSkips && in.signals != 0) skipper_.note_input(cycle_, out);
    unsigned signals = 0;
    for (const psl::ToAfu* inputs = &in; signals == 0 && cycle_ != end; inputs = &kNothing) {
      const psl::Cycle cycle = cycle_;
      if constexpr (kSkips) {
        if (skipper_.is_due(cycle)) [[unlikely]] {
          signals = skipper_.run(*this, cycle_, end, out);
          continue;
        }
      }
      signals = adapter_.cycle(design_, *inputs, out, cycle);
      cycle_ = cycle + 1;
    }
    out.signals = signals;
    if (signals == 0) return;
    if (kSkips) skipper_.note_output(cycle_ - 1);
    if ((signals & psl::FromAfu::kJobDone) != 0 && cycle_ - 1 > first_job_command_)
      design_.end_first_reset();
  }

  Step step(psl::FromAfu& out) override {
    if constexpr (kSkips) {
      if constexpr (requires { adapter_.watch(); }) adapter_.watch();
      OutOfLine design{design_};
      const unsigned signals = adapter_.cycle(design, kNothing, out, cycle_);
      const psl::Cycle traced = design_.next_traced(cycle_++);
      return {signals, std::min(adapter_.idle_until(), traced)};
    }
    return {};
  }

  void jump(psl::Cycle cycles) override {
    cycle_ += cycles;
    if constexpr (kSkips) design_.jump({cycle_ - 1, Instant::kWhole});
    if constexpr (requires { adapter_.skip(cycles); }) adapter_.skip(cycles);
  }

  Design design_;
  Adapter adapter_;
  Skipper skipper_;
  psl::Cycle cycle_ = 0;
  /// It is a Reset. A random state may raise ah_jdone before that.
  psl::Cycle first_job_command_ = psl::kNever;
  std::string halt_reason_;
};

/// The module for a design, built from the manifest between two linker symbols.
template <typename Design, typename Adapter>
psl::Module describe_module(const char* abi, const char* manifest, const char* manifest_end) {
  const psl::AxiLayout* layout = nullptr;
  if constexpr (requires { Adapter::layout(); }) layout = &Adapter::layout();
  return {.abi = abi,
          .class_name = nullptr,
          .records_waves = Design::kRecordsWaves,
          .manifest = manifest,
          .manifest_bytes = static_cast<std::size_t>(manifest_end - manifest),
          .create = [](const psl::AfuOptions& options) -> psl::AfuPort* {
            const LeakSuppression excused;
            return new RtlAfu<Design, Adapter>(options);
          },
          .axi = layout};
}

}  // namespace caper::rtl
