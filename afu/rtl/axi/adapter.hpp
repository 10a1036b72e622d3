#pragma once

#include "afu/rtl/axi/bridge.hpp"

namespace caper::rtl::axi {

/// The Adapter of an RtlAfu with AXI ports. `caper build` writes the Glue, which has
///   layout(), kNames               The AxiLayout, and the design's names for its signals.
///   for_each_port(visit)           Calls it with each port's struct of Signals.
///   set_idle(pins)                 Sets every input but the clocks and resets to its idle value.
///   set_clocks(pins, levels), set_resets(pins, is_active)
///   interrupts(pins), set_acknowledges(pins, mask), kAcknowledgeClock
template <typename Glue, typename Pins>
class Adapter {
 public:
  static const psl::AxiLayout& layout() { return Glue::layout(); }

  Adapter(Pins& pins, const psl::AfuOptions& options) : bridge_(layout(), Glue::kNames, options) {
    Glue::set_idle(pins);
    // So that an asynchronous reset has an edge.
    Glue::set_resets(pins, false);
  }

  template <typename Design>
  [[gnu::always_inline]] unsigned cycle(Design& design, const psl::ToAfu& in, psl::FromAfu& out,
                                        Cycle now) {
    Schedule& schedule = bridge_.schedule();
    schedule.now = now;
    if (in.signals != 0) bridge_.receive(in);
    if (bridge_.state() == simple_in_ && !design.traces(now)) [[likely]] {
      Pins& pins = design.pins();
      Glue::set_clocks(pins, 0);
      design.settle({now, Instant::kHalf});
      sample(pins, ~0U);
      Glue::set_clocks(pins, ~0U);
      design.apply_clocks({now, Instant::kWhole});
      drive(pins, ~0U);
    } else {
      run_edges(design, now);
    }
    return now >= schedule.due ? bridge_.send(out) : 0;
  }

  /// Takes the next cycle through run_edges(), which then checks whether all channels only wait.
  /// Chaos counts cycles, and other clocks don't repeat with the card's.
  void watch() {
    is_idle_ = false;
    is_watched_ = bridge_.state() == simple_in_ && !bridge_.is_under_chaos();
    if (is_watched_) simple_in_ = kNoState;
  }
  [[nodiscard]] Cycle idle_until() { return is_idle_ ? bridge_.schedule().due : 0; }
  void skip(Cycle cycles) {
    for_each_channels(~0U, [&](auto& channels, auto) { channels.skip(cycles); });
  }

  [[nodiscard]] bool has_work_due() const { return bridge_.has_work_due(); }
  [[nodiscard]] const psl::AxiBurst* burst_of(psl::Tag tag) const { return bridge_.burst_of(tag); }

 private:
  using State = Bridge::State;
  using Kind = psl::AxiPort::Kind;
  static constexpr auto kNoState = static_cast<State>(0xFF);

  /// Calls `use` with each Channels of a port whose clock is in `clocks`, and with its Signals.
  template <typename Use>
  [[gnu::always_inline]] void for_each_channels(unsigned clocks, Use use) {
    Glue::for_each_port([&]<typename Port>(Port port) __attribute__((always_inline)) {
      if ((clocks >> Port::kClock & 1U) == 0) return;
      if constexpr (Port::kKind == Kind::Master) {
        if constexpr (Port::arvalid.kExists)
          use(bridge_.channels<ReadChannels>(Port::kIndex), port);
        if constexpr (Port::awvalid.kExists)
          use(bridge_.channels<WriteChannels>(Port::kIndex, true), port);
      } else if constexpr (Port::kKind == Kind::Registers) {
        use(bridge_.channels<RegisterPort>(Port::kIndex), port);
      } else if constexpr (Port::kKind == Kind::StreamIn) {
        use(bridge_.channels<StreamFeeder>(Port::kIndex), port);
      } else {
        use(bridge_.channels<StreamDrainer>(Port::kIndex), port);
      }
    });
  }

  [[gnu::always_inline]] void sample(const Pins& pins, unsigned rising) {
    for_each_channels(rising,
                      [&]<typename Port>(auto& channels, Port)
                          __attribute__((always_inline)) { channels.template sample<Port>(pins); });
    bridge_.interrupts().sample(Glue::interrupts(pins));
  }

  bool is_idle(const Pins& pins) {
    bool all = bridge_.interrupts().is_idle(Glue::interrupts(pins));
    if constexpr (requires { Glue::kAcknowledgeClock; })
      all = all && !bridge_.interrupts().has_acknowledges();
    for_each_channels(~0U, [&]<typename Port>(auto& channels, Port) {
      all = all && channels.template is_idle<Port>(pins);
    });
    return all;
  }

  [[gnu::always_inline]] void drive(Pins& pins, unsigned rising) {
    for_each_channels(rising,
                      [&]<typename Port>(auto& channels, Port)
                          __attribute__((always_inline)) { channels.template drive<Port>(pins); });
    if constexpr (requires { Glue::kAcknowledgeClock; }) {
      if ((rising >> Glue::kAcknowledgeClock & 1U) != 0)
        Glue::set_acknowledges(pins, bridge_.interrupts().take_acknowledges());
    }
  }

  template <typename Design>
  [[gnu::noinline]] void run_edges(Design& design, Cycle now) {
    Pins& pins = design.pins();
    const State state = bridge_.state();
    const bool tracing = design.traces(now);
    const auto step = [&](std::uint32_t part, bool is_sampled_next) {
      evaluate(design, {now, part}, is_sampled_next || tracing);
    };
    if (state != std::exchange(last_state_, state)) {
      enter(pins, state);
      step(0, true);
      if (tracing) design.dump();
    }
    // A design without a reset begins from its initial values when it is started.
    const bool is_clocked =
        state == State::Running ||
        (layout().has_reset && (state == State::Resetting || state == State::Starting));
    for (Clocks::Edge edge{}; is_clocked && bridge_.clocks().next(edge);) {
      const unsigned rising = state == State::Running ? edge.rising : 0;
      if (rising != 0 && std::exchange(is_watched_, false)) {
        simple_in_ = state;
        is_idle_ = is_idle(pins);
      }
      if (rising != 0) sample(pins, rising);
      Glue::set_clocks(pins, edge.levels);
      step(edge.part, edge.has_falling);
      if (rising != 0) {
        drive(pins, rising);
        if (tracing) step(edge.part, true);
      }
      if (tracing) design.dump();
    }
  }

  /// Once, so that the design's code is inlined only into the usual cycle.
  template <typename Design>
  [[gnu::noinline]] static void evaluate(Design& design, Instant now, bool needs_outputs) {
    needs_outputs ? design.settle(now) : design.apply(now);
  }

  void enter(Pins& pins, State state) {
    if (state == State::Running && bridge_.clocks().are_the_cards()) simple_in_ = state;
    if (state == State::Resetting) {
      Glue::set_idle(pins);
      Glue::set_resets(pins, true);
      simple_in_ = kNoState;
    }
    if (state != State::Starting) return;
    if (layout().has_reset) check_reset(pins);
    Glue::set_resets(pins, false);
  }

  void check_reset(const Pins& pins) {
    Glue::for_each_port([&]<typename Port>(Port) {
      const auto check = [&](const auto& valid, const char* name) {
        if (valid.get(pins) != 0)
          bridge_.monitor().violate(Port::kIndex, name, rules::kValidInReset);
      };
      // The bridge's own are low.
      check(Port::arvalid, "arvalid");
      check(Port::awvalid, "awvalid");
      check(Port::wvalid, "wvalid");
      check(Port::bvalid, "bvalid");
      check(Port::rvalid, "rvalid");
      check(Port::tvalid, "tvalid");
    });
  }

  /// The state in which all clocks run with the card's, if there is one.
  State simple_in_ = kNoState;
  State last_state_ = kNoState;
  bool is_watched_ = false;
  bool is_idle_ = false;
  Bridge bridge_;
};

}  // namespace caper::rtl::axi
