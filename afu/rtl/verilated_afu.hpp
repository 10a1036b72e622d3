#pragma once

#include <verilated.h>

#include <algorithm>
#include <exception>
#include <string>
#include <type_traits>
#include <vector>

#include "afu/rtl/capi/pin_adapter.hpp"
#include "afu/rtl/verilator/context.hpp"
#include "afu/rtl/verilator/coverage.hpp"
#include "afu/rtl/verilator/evaluate.hpp"
#include "afu/rtl/verilator/hooks.hpp"
#include "afu/rtl/verilator/initial_state.hpp"
#include "afu/rtl/verilator/leak_suppression.hpp"
#include "afu/rtl/verilator/streams.hpp"
#include "afu/rtl/verilator/wave.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::rtl {

/// Without a name, the design's own top module is the outermost scope. Verilator 5.032 then aborts
/// when it traces an array at that level.
#if VERILATOR_VERSION_INTEGER > 5'020'000 && VERILATOR_VERSION_INTEGER < 5'046'000
inline constexpr const char* kModelName = "TOP";
#else
inline constexpr const char* kModelName = "";
#endif

/// Clocks a Verilated class as an AFU. Compile it with that class, so that eval() can be inlined.
template <typename Top, void (*kClearInputs)(Top&)>
class VerilatedAfu final : public psl::AfuPort {
 public:
  explicit VerilatedAfu(const psl::AfuOptions& options)
      : top_(prepared(context_, options), kModelName),
        pins_(with_inputs_cleared(top_), options),
        coverage_writes_(options.coverage_writes) {
    // For $random, which must depend neither on the last variable to be initialised, nor on the
    // process's earlier cards.
    if (options.plusargs.find("+verilator+seed+") == std::string_view::npos)
      seed_verilator(~options.seed);
    // A 4 ns clock, or as near as the design's time precision allows.
    for (int exponent = context_.timeprecision(); exponent < -9; ++exponent) half_period_ *= 10;
    guarded([&] {
      wave_.open(top_, options);
      if constexpr (kHasCoverage) coverage_path_ = coverage_path(context_);
    });
  }

  VerilatedAfu(const VerilatedAfu&) = delete;
  VerilatedAfu& operator=(const VerilatedAfu&) = delete;

  ~VerilatedAfu() override {
    flush_repeats();
    excuse_stops(false);
  }

  bool finish() noexcept override {
    bool passed = !halt_reason_.empty() || cycle_ == 0 || guarded([&] { top_.final(); });
    if constexpr (kHasCoverage) {
      if (coverage_writes_ != nullptr)
        passed &= guarded([&] { write_coverage(context_, coverage_path_, *coverage_writes_); });
    }
    passed &= guarded([&] { wave_.finish(); });
    return guarded(require_written_files) && passed;
  }

  void read_through(psl::InputFiles& files) noexcept override { context_.files = &files; }

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle limit) noexcept override {
    const psl::Cycle first = cycle_;
    if ((in.signals & psl::ToAfu::kJob) != 0)
      first_job_command_ = std::min(first_job_command_, first);
    if (halt_reason_.empty() && guarded([&] { run(in, out, first + limit); })) [[likely]] {
      return cycle_ - first;
    }
    flush_repeats();
    if (wave_.wants(cycle_)) guarded([&] { wave_.dump(context_.time() + 1); });
    out.signals = psl::FromAfu::kHalted;
    return ++cycle_ - first;
  }

  [[nodiscard]] const char* halt_reason() const noexcept override { return halt_reason_.c_str(); }

  [[nodiscard]] std::span<const std::byte> state() const noexcept override {
    // The symbol table has every module instance as a member.
    return std::as_bytes(std::span(top_.rootp->vlSymsp, 1));
  }

 private:
  using Root = std::remove_reference_t<decltype(*std::declval<Top>().rootp)>;
  using Pins = PinAdapter<Root>;

  static constexpr bool kHasCoverage = VM_COVERAGE;
  // In half periods. The first runs initial blocks, and later ones free class objects.
  static constexpr std::uint64_t kFullEvaluationEvery = 1024;

  static void give_plusargs(VerilatedContext& context, std::string lines) {
    std::vector<const char*> words;
    for (std::size_t at = 0, end = 0; (end = lines.find('\n', at)) != std::string::npos;
         at = end + 1) {
      lines[end] = '\0';
      words.push_back(&lines[at]);
    }
    context.commandArgs(static_cast<int>(words.size()), words.data());
  }

  static VerilatedContext* prepared(VerilatedContext& context, const psl::AfuOptions& options) {
    // The default context starts a thread pool, which hangs a forked child at exit.
    context.threads(1);
    give_plusargs(context, std::string(options.plusargs));
    if (options.chaos.has(psl::ChaosKind::InitialState)) {
      context.randReset(kRandomValues);
      excuse_stops(true);
      design_seed = options.seed;
      variable_seed = 0;
      seed_verilator(options.seed);
    }
    Wave::prepare(context);
    return &context;
  }

  /// A random initial state takes in the inputs too.
  static Root& with_inputs_cleared(Top& top) {
    kClearInputs(top);
    return *top.rootp;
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
    static constexpr psl::ToAfu kNothing;
    Root& root = *top_.rootp;
    for (const psl::ToAfu* inputs = &in;; inputs = &kNothing) {
      const psl::Cycle cycle = cycle_;
      pins_.drive(root, *inputs);
      const bool tracing = wave_.wants(cycle);
      // An extra evaluation shows the inputs changing with the rising edge, as they do on a card.
      if (tracing) settle(root, root.ha_pclock, 2 * cycle, true);
      settle(root, 0, 2 * cycle + 1, tracing);
      unsigned signals = Pins::sample(root, out);
      if ((inputs->signals & psl::ToAfu::kCollect) != 0)
        signals |= Pins::collect(root, *inputs, out);
      settle(root, 1, 2 * cycle + 2, false);
      cycle_ = cycle + 1;
      if (cycle + 1 == end || signals != 0) {
        if ((signals & psl::FromAfu::kJobDone) != 0) note_job_done(cycle);
        out.signals = signals;
        return;
      }
    }
  }

  void note_job_done(psl::Cycle cycle) {
    if (cycle <= first_job_command_) return;
    context_.is_reset = true;
    excuse_stops(false);
  }

  void settle(Root& root, std::uint8_t clock, std::uint64_t half_periods, bool dump) {
    root.ha_pclock = clock;
    context_.time(half_periods * half_period_);
    if (Wave::kRecords || half_periods % kFullEvaluationEvery == 1) [[unlikely]] {
      std::optional<LeakSuppression> excused;
      if (cycle_ == 0) excused.emplace();
      // eval() would also dump for the design's own $dumpvars.
      top_.eval_step();
    } else {
      evaluate_quickly(top_, root);
    }
    if (dump) wave_.dump(context_.time());
  }

  DesignContext context_;
  Top top_;
  Pins pins_;
  Wave wave_;
  std::atomic<std::uint32_t>* coverage_writes_;
  std::string coverage_path_;
  psl::Cycle cycle_ = 0;
  /// It is a Reset. A random state may raise ah_jdone before that.
  psl::Cycle first_job_command_ = psl::kNever;
  std::uint64_t half_period_ = 2;
  std::string halt_reason_;
};

/// The module for `Top`, built from the manifest between two linker symbols.
template <typename Top, void (*kClearInputs)(Top&)>
psl::Module describe_module(const char* abi, const char* manifest, const char* manifest_end) {
  return {.abi = abi,
          .class_name = nullptr,
          .records_waves = Wave::kRecords,
          .manifest = manifest,
          .manifest_bytes = static_cast<std::size_t>(manifest_end - manifest),
          .create = [](const psl::AfuOptions& options) -> psl::AfuPort* {
            const LeakSuppression excused;
            return new VerilatedAfu<Top, kClearInputs>(options);
          }};
}

}  // namespace caper::rtl
