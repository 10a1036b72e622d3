#include "tools/lib/results/axi_verdict.hpp"

#include <fmt/format.h>

#include "psl_model/link/link.hpp"
#include "tools/lib/results/figures.hpp"

namespace caper::tool::results {
namespace {

/// One direction of a port, with its times in the card's cycles.
struct PortUse {
  PortUse(const AxiPortResult& counts, const Attribution& run)
      : port(&counts),
        bursts(std::max(static_cast<double>(counts.bursts), 1.0)),
        burst_bytes(static_cast<double>(counts.bytes) / bursts),
        cycles_per_clock(run.parameters.clock_mhz / std::max(counts.clock_mhz, 1.0)),
        moving(static_cast<double>(counts.beats) * cycles_per_clock),
        stalled(static_cast<double>(counts.stalls) * cycles_per_clock),
        waiting(is_stream() ? 0 : static_cast<double>(counts.busy_cycles) - moving - stalled) {}

  [[nodiscard]] bool is_stream() const { return port->protocol == "AXI4-Stream"; }
  [[nodiscard]] std::string bursts_text() const {
    return fmt::format(
        "{}'s {} bursts had {:.3g} beats and {:.0f} bytes on average, with at most {} "
        "outstanding",
        port->name, port->direction, static_cast<double>(port->beats) / bursts, burst_bytes,
        port->most_outstanding);
  }

  const AxiPortResult* port;
  double bursts;
  double burst_bytes;
  double cycles_per_clock;
  double moving;
  double stalled;
  double waiting;  ///< For memory, with a burst open and no beat to move.
};

struct DesignLimit {
  const char* limit;
  const char* title;
  const char* phrase;
  double cycles;
  std::string evidence;
  std::string advice;
  std::vector<std::string> trial{};
};

/// What the link would carry in the time of one access.
double bytes_to_fill(const PortUse& use, const psl::Parameters& profile) {
  const double bytes = use.port->direction == "read" ? profile.read_gb_per_s * profile.read_ns
                                                     : profile.write_gb_per_s * profile.write_ns;
  return bytes * psl::lane_share(profile);
}

std::string doubled_clock(const AxiPortResult& port) {
  return fmt::format("clock_mhz.{}={:.9g}", port.clock, std::min(2 * port.clock_mhz, 10'000.0));
}

DesignLimit narrow_bus(const PortUse& use, double moving, const Attribution& run) {
  const AxiPortResult& port = *use.port;
  const double bus_bytes = static_cast<double>(port.data_bits) / 8;
  const double beat_bytes = static_cast<double>(port.bytes) / static_cast<double>(port.beats);
  const double link =
      port.direction == "read" ? run.parameters.read_gb_per_s : run.parameters.write_gb_per_s;
  return {"narrow-bus",
          "A narrow bus",
          "a narrow bus",
          moving,
          fmt::format("{} moved a beat in {} of its clock's cycles, and {} bits at {:g} MHz carry "
                      "{:.3g} GB/s, where the link carries {:.3g}",
                      port.name, percent(moving / run.cycles), port.data_bits, port.clock_mhz,
                      bus_bytes * port.clock_mhz / 1000, link * psl::lane_share(run.parameters)),
          beat_bytes < 0.75 * bus_bytes
              ? fmt::format("Use every byte lane: a beat had only {:.3g} of {:g} bytes.",
                            beat_bytes, bus_bytes)
              : "Widen the bus, or raise its clock.",
          {doubled_clock(port)}};
}

DesignLimit short_bursts(const PortUse& use, double cycles) {
  DesignLimit found{
      "short-bursts",
      "Short bursts",
      "short bursts",
      cycles,
      use.bursts_text(),
      "Move 128 aligned bytes or more in each burst. A smaller one still takes a whole "
      "line on the link, and waits for the one before it in the same line."};
  if (use.port->most_outstanding <= 2) {
    found.phrase = "short bursts, and few outstanding";
    found.advice += " Then begin more bursts before the first has ended.";
  }
  if (use.port->direction == "read") {
    found.advice += " If the bursts reuse lines, the card's cache would serve them.";
    found.trial = {fmt::format("caching.{}=always", use.port->name)};
  }
  return found;
}

DesignLimit few_outstanding(const PortUse& use, const Attribution& run) {
  const double needed = bytes_to_fill(use, run.parameters);
  return {"few-outstanding",
          "Few bursts outstanding",
          "few bursts outstanding",
          use.waiting,
          fmt::format("{}, and it waited for memory in {} of the cycles", use.bursts_text(),
                      percent(use.waiting / run.cycles)),
          fmt::format("Begin more bursts before the first has ended, or make them longer. About {} "
                      "bytes in flight fill this link.",
                      whole(needed)),
          {fmt::format("link.read_ns={:.9g}", std::max(run.parameters.read_ns / 2, 1.0)),
           fmt::format("link.write_ns={:.9g}", std::max(run.parameters.write_ns / 2, 1.0))}};
}

DesignLimit own_pace(const PortUse& busiest, const PortUse& neediest, const Attribution& run) {
  const double waiting = std::max(neediest.waiting, 0.0);
  const AxiPortResult& port = *busiest.port;
  return {"compute",
          "The design's own pace",
          "its own pace",
          run.cycles - std::max(waiting, busiest.moving),
          fmt::format("no port moved data in more than {} of the cycles, or waited for memory in "
                      "more than {}",
                      percent(busiest.moving / run.cycles), percent(waiting / run.cycles)),
          "Widen or pipeline its work, and load the next data while it computes.",
          {doubled_clock(port)}};
}

bool has_short_bursts(const PortUse& use) {
  constexpr double kMostOfALine = 0.75 * psl::kLineBytes;
  return use.burst_bytes < kMostOfALine && use.waiting > 0;
}

Cause cause_of(const DesignLimit& limit, const Attribution& run) {
  return {limit.title, std::clamp(limit.cycles / run.cycles, 0.0, 1.0), limit.evidence};
}

std::optional<DesignLimit> find_design_limit(const std::vector<PortUse>& uses,
                                             const Attribution& run, std::string_view general) {
  const auto is_any_of = [&](std::initializer_list<std::string_view> limits) {
    return std::ranges::count(limits, general) != 0;
  };
  const PortUse& busiest = *std::ranges::max_element(uses, {}, &PortUse::moving);
  const PortUse& neediest = *std::ranges::max_element(uses, {}, &PortUse::waiting);
  double all_moving = 0;
  double all_waiting = 0;
  double all_busy = 0;
  for (const PortUse& use : uses) {
    all_moving += use.moving;
    all_waiting += std::max(use.waiting, 0.0);
    all_busy += static_cast<double>(use.port->busy_cycles) - use.stalled;
  }
  const bool take_turns = all_busy <= run.cycles;
  const double moving = take_turns ? all_moving : busiest.moving;
  if (moving > std::max({run.cycles / 2, run.demands[Limit::Link], neediest.waiting}))
    return narrow_bus(busiest, moving, run);
  if (is_any_of({"translation", "snoops", "start"})) return std::nullopt;
  const bool is_short = has_short_bursts(neediest);
  if (is_any_of({"link", "machines", "buffers", "credits"})) {
    return is_short ? std::optional(short_bursts(neediest, neediest.waiting)) : std::nullopt;
  }
  // Reads and writes that take turns each wait for only a part of the time.
  if (neediest.waiting < run.cycles / 4 || all_waiting < 0.4 * run.cycles)
    return own_pace(busiest, neediest, run);
  if (is_short) return short_bursts(neediest, neediest.waiting);
  if (general == "same-line") return std::nullopt;
  return few_outstanding(neediest, run);
}

}  // namespace

void judge_axi_ports(const Attribution& run, Verdict& verdict) {
  if (!run.card.axi_ports) return;
  std::vector<PortUse> uses;
  for (const AxiPortResult& port : *run.card.axi_ports) {
    if (port.beats != 0) uses.emplace_back(port, run);
  }
  if (uses.empty()) return;
  const std::optional<DesignLimit> found = find_design_limit(uses, run, verdict.limit);
  if (!found) return;
  // These would only say the same of the bridge's commands.
  std::erase_if(verdict.causes, [](const Cause& cause) {
    return cause.title == "Latency" || cause.title == "The AFU's compute";
  });
  verdict.notes.clear();
  const PortUse& neediest = *std::ranges::max_element(uses, {}, &PortUse::waiting);
  if (found->limit == std::string_view("narrow-bus") && neediest.waiting > run.cycles / 4) {
    const DesignLimit second = has_short_bursts(neediest) ? short_bursts(neediest, neediest.waiting)
                                                          : few_outstanding(neediest, run);
    verdict.causes.insert(verdict.causes.begin(), cause_of(second, run));
    verdict.notes.push_back(fmt::format("A close second is {}. {}", second.phrase, second.advice));
  }
  verdict.causes.insert(verdict.causes.begin(), cause_of(*found, run));
  verdict.limit = found->limit;
  verdict.sentence =
      fmt::format("Limited by the design itself, through {}: {}.", found->phrase, found->evidence);
  verdict.advice = found->advice;
  verdict.trial = found->trial;
}

}  // namespace caper::tool::results
