#pragma once

#include <verilated.h>

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "afu/rtl/instant.hpp"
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

/// The Design of an RtlAfu, for a Verilated class.
template <typename Top, void (*kClearInputs)(Top&), unsigned kThreads = 1>
class VerilatedDesign {
 public:
  using Pins = std::remove_reference_t<decltype(*std::declval<Top>().rootp)>;
  static constexpr bool kRecordsWaves = Wave::kRecords;

  explicit VerilatedDesign(const psl::AfuOptions& options)
      : top_(prepared(context_, options), kModelName), coverage_writes_(options.coverage_writes) {
    // A random initial state takes in the inputs too.
    kClearInputs(top_);
    // For $random, which must depend neither on the last variable to be initialised, nor on the
    // process's earlier cards.
    if (options.plusargs.find("+verilator+seed+") == std::string_view::npos)
      seed_verilator(~options.seed);
    // 4 ns, or as near as the design's time precision allows.
    for (int exponent = context_.timeprecision(); exponent < -9; ++exponent) cycle_time_ *= 10;
  }

  VerilatedDesign(const VerilatedDesign&) = delete;
  VerilatedDesign& operator=(const VerilatedDesign&) = delete;

  ~VerilatedDesign() {
    flush_repeats();
    excuse_stops(false);
  }

  void open(const psl::AfuOptions& options) {
    wave_.open(top_, options);
    if constexpr (kHasCoverage) coverage_path_ = coverage_path(context_);
  }

  Pins& pins() { return *top_.rootp; }

  [[gnu::always_inline]] void settle(Instant now) {
    context_.time(now.in_units(cycle_time_));
    if (!kEvaluatesQuickly || --until_full_evaluation_ == 0) [[unlikely]] {
      evaluate_fully();
    } else {
      evaluate_quickly(top_, pins());
    }
  }
  [[gnu::always_inline]] void apply(Instant now) { settle(now); }
  [[gnu::always_inline]] void apply_clocks(Instant now) {
    context_.only_clocks_change = true;
    context_.time(now.in_units(cycle_time_));
    kEvaluatesQuickly ? evaluate_quickly(top_, pins()) : evaluate_fully();
    context_.only_clocks_change = false;
  }

  bool traces(psl::Cycle cycle) { return wave_.wants(cycle); }

  [[nodiscard]] psl::Cycle next_traced(psl::Cycle cycle) const { return wave_.next_wanted(cycle); }

  SteadyState* steady_state() {
    if constexpr (kThreads == 1) describe_state(*top_.rootp->vlSymsp, context_.steady_state);
    return context_.steady_state.is_described() ? &context_.steady_state : nullptr;
  }

  void jump(Instant now) { context_.time(now.in_units(cycle_time_)); }

  void dump() {
    // Two edges of fast clocks may fall into one unit of time.
    if (std::exchange(dumped_, context_.time()) != context_.time()) wave_.dump(context_.time());
  }

  void end_first_reset() {
    context_.is_reset = true;
    excuse_stops(false);
  }

  void note_halt(psl::Cycle cycle) {
    flush_repeats();
    if (wave_.wants(cycle)) wave_.dump(context_.time() + 1);
  }

  template <typename Guarded>
  void finish(bool run_final, Guarded guarded) {
    if (run_final && has_begun_) guarded([&] { top_.final(); });
    if constexpr (kHasCoverage) {
      if (coverage_writes_ != nullptr)
        guarded([&] { write_coverage(context_, coverage_path_, *coverage_writes_); });
    }
    guarded([&] { wave_.finish(); });
    guarded(require_written_files);
  }

  void read_through(psl::InputFiles& files) { context_.files = &files; }

  [[nodiscard]] std::span<const std::byte> state() const {
    // The symbol table has every module instance as a member.
    return std::as_bytes(std::span(top_.rootp->vlSymsp, 1));
  }

 private:
  static constexpr bool kHasCoverage = VM_COVERAGE;
  static constexpr bool kEvaluatesQuickly = !Wave::kRecords && kThreads == 1;
  // The first runs initial blocks, and later ones free class objects.
  static constexpr unsigned kFullEvaluationEvery = 1024;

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
    // By default it starts a thread for each core.
    context.threads(kThreads);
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

  [[gnu::noinline]] void evaluate_fully() {
    until_full_evaluation_ = kFullEvaluationEvery;
    std::optional<LeakSuppression> excused;
    if (!std::exchange(has_begun_, true)) excused.emplace();
    // eval() would also dump for the design's own $dumpvars.
    top_.eval_step();
  }

  DesignContext context_;
  Top top_;
  Wave wave_;
  std::atomic<std::uint32_t>* coverage_writes_;
  std::string coverage_path_;
  std::uint64_t cycle_time_ = 4;
  std::uint64_t dumped_ = ~std::uint64_t{0};
  unsigned until_full_evaluation_ = 1;
  bool has_begun_ = false;
};

}  // namespace caper::rtl
