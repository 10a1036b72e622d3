#pragma once

#include "host/instrument/traffic_stats.hpp"
#include "psl_model/interface/parameters.hpp"
#include "psl_model/interface/probe.hpp"

namespace caper::instrument {

/// Counts the bursts of each AXI port into a card's TrafficStats.
class AxiCounter {
 public:
  AxiCounter(TrafficStats& traffic, const psl::AxiLayout& layout, const psl::Parameters& parameters)
      : ports_(traffic.axi_ports) {
    for (std::size_t i = 0; i < layout.ports.size(); ++i) {
      ports_[i].port = layout.ports[i];
      ports_[i].clock = layout.clocks[layout.ports[i].clock];
      ports_[i].clock_mhz = parameters.design.mhz_of(ports_[i].clock, parameters.clock_mhz);
    }
  }

  void on_event(const psl::event::Axi& seen) {
    const psl::AxiEvent& event = seen.event;
    AxiCounts& counts = ports_[event.burst.port].directions[event.burst.write];
    Open& open = open_[event.burst.port][event.burst.write];
    if (open.bursts != 0) counts.busy_cycles += seen.cycle - open.since;
    open = {event.ends ? open.bursts - 1 : open.bursts + 1, seen.cycle};
    counts.most_outstanding = std::max(counts.most_outstanding, open.bursts);
    if (!event.ends) return;
    ++counts.bursts;
    counts.beats += event.burst.beats;
    counts.bytes += event.bytes;
    counts.errors += event.response >= psl::AxiResponse::SlaveError;
    counts.stalls += event.stalls;
    counts.total_cycles += seen.cycle - event.began;
    counts.ids |= std::uint64_t{1} << event.burst.id % 64;
  }
  void on_event(const psl::event::Drop& /*drop*/) { open_ = {}; }
  static void on_event(const auto& /*other*/) {}

 private:
  struct Open {
    std::uint64_t bursts;
    psl::Cycle since;  ///< The last change.
  };

  std::array<AxiPortCounts, psl::kMaxAxiPorts>& ports_;
  std::array<std::array<Open, 2>, psl::kMaxAxiPorts> open_{};
};

}  // namespace caper::instrument
