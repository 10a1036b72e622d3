#include "tools/lib/results/attribution.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "psl_model/interface/commands.hpp"
#include "psl_model/interface/range.hpp"
#include "psl_model/protocol/capi/buffers.hpp"

namespace caper::tool::results {
namespace {

// A burst reads its job, waits for its first data and writes its result, however little it does.
constexpr double kTripsOfABurst = 3;
// The pages of the job, its input and its output are new to the TLB, however large that is.
constexpr double kColdPages = 3;
// A part that is in use for this much of the time is the limit, even if little queues for it.
constexpr double kSaturated = 0.95;
// So is one that is in use for this much, if its queue is worth more than its spare time.
constexpr double kNearlySaturated = 0.85;
// An AFU takes a few cycles to spend a credit, which are not counted as a stall.
constexpr double kAllCreditsInUse = 0.9;
// Computations that add up to no more than this many times their span ran one after another.
constexpr double kOneAtATime = 1.1;
constexpr double kAlwaysWorking = 0.9;

double in_cycles(const psl::Parameters& parameters, double ns) {
  return static_cast<double>(parameters.cycles(ns));
}

double doorbell_cycles(const Attribution& run) {
  return std::min(
      run.count("/burst_count") * in_cycles(run.parameters, run.parameters.mmio_write_ns),
      run.cycles - run.busy);
}

}  // namespace

Attribution::Attribution(const nlohmann::json& card, const psl::Parameters& profile,
                         double known_compute)
    : counts(card),
      parameters(profile),
      array_cycles(known_compute),
      cycles(count("/cycles")),
      // Commands that were never answered are busy after the last burst's end.
      busy(std::min(cycles, std::max(count("/busy_cycles"), 1.0))),
      idle(cycles - busy - doorbell_cycles(*this)),
      latency(std::max(count("/latency/total_cycles"), 1.0)),
      in_flight(latency / busy),
      most_in_flight(std::clamp<double>(count_if_known("/most_in_flight").value_or(profile.credits),
                                        1, profile.credits)),
      starved(in_flight >= kAllCreditsInUse * parameters.credits
                  ? 1
                  : std::min(1.0, count("/stall_cycles/credits") / busy)) {
  find_demands();
  find_compute();
  find_waits();
  find_shares();
  weigh_constant_work();
}

double Attribution::count(const char* path) const {
  return counts.at(nlohmann::json::json_pointer(path)).get<double>();
}

std::optional<double> Attribution::count_if_known(const char* path) const {
  const nlohmann::json& value = counts.at(nlohmann::json::json_pointer(path));
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

void Attribution::find_demands() {
  constexpr double kBeats = 2;
  // RTL's is not known, so this is the least. A longer one shows in its stalls.
  const unsigned read_latency = counts.at("speed") == "rtl" ? 1 : psl::kKitReadLatency;
  const double per_write = parameters.overlap_buffer_reads
                               ? kBeats
                               : static_cast<double>(psl::fetch_cycles(read_latency));
  for (const psl::CommandKind& kind : psl::kCommandKinds) {
    const double commands = counts.at("commands_by_kind").value(kind.name, 0.0);
    if (kind.delivers_data()) delivery_cycles += commands * kBeats;
    if (kind.action == psl::Action::Write) fetch_cycles += commands * per_write;
  }
  demands[Limit::Buffers] = std::max({delivery_cycles, fetch_cycles, count("/responses")});
  demands[Limit::Link] = cycles * std::max(count("/link/use_to_card"), count("/link/use_to_host"));
  if (count_if_known("/stall_cycles/read_machines")) {
    // A write-back takes no machine.
    const double writes = std::max(
        count_if_known("/link/lines_to_host").value_or(0) - count("/cache/write_backs"), 0.0);
    machine_cycles = {
        count_if_known("/link/lines_to_card").value_or(0) *
            in_cycles(parameters, parameters.read_ns) / parameters.read_machines,
        writes * in_cycles(parameters, parameters.write_ns) / parameters.write_machines};
  }
  // They stand in line with the link, so only the slower of the two has a queue that matters.
  if (const double most = std::ranges::max(machine_cycles); most > demands[Limit::Link]) {
    demands[Limit::Machines] = most;
  }

  walk_cycles = count("/translation/tlb_misses") * in_cycles(parameters, parameters.walk_ns) +
                count("/translation/page_faults") * in_cycles(parameters, parameters.fault_ns);
  erat_cycles = count("/translation/erat_misses") * parameters.erat_miss_cycles;
  // Strict commands are translated in turn; of others, only the walks take turns. An older file
  // doesn't count them, but they can't have been Strict if there wasn't the time for that.
  const std::optional<double> strict = count_if_known("/translation/strict_commands");
  const double in_turn = strict ? std::min(*strict / std::max(count("/commands"), 1.0), 1.0)
                                : (kSaturated * (walk_cycles + erat_cycles) <= busy ? 1.0 : 0.0);
  demands[Limit::Translation] = walk_cycles + in_turn * erat_cycles;
  for (double& demand : demands) demand = std::min(demand, busy);
}

void Attribution::find_compute() {
  double in_turn = std::max(array_cycles, idle);
  if (const auto sampled = count_if_known("/working_while_busy")) {
    working = std::min((idle + *sampled * busy) / cycles, 1.0);
  } else if (const auto span = count_if_known("/compute_cycles");
             span && counts.at("speed") != "rtl") {
    working = std::min(*span / cycles, 1.0);
    const double total = count_if_known("/total_compute_cycles").value_or(*span);
    computes_in_turn_ = total <= kOneAtATime * *span;
    if (computes_in_turn_) in_turn = std::max(in_turn, *span);
    // What waits for a credit has its computing hidden.
    if (array_cycles == 0) {
      busy_compute_ = total / std::max(*span, 1.0) * std::max(std::min(*span, cycles) - idle, 0.0) *
                      (1 - starved);
    }
  }
  demands[Limit::Compute] = std::min(in_turn, cycles);
}

void Attribution::find_waits() {
  const double misses = count("/cache/misses");
  const double read = in_cycles(parameters, parameters.read_ns);
  double left = latency;
  const auto take = [&](Limit limit, double wait) { left -= waits[limit] = std::min(wait, left); };
  take(Limit::Translation, count("/stall_cycles/translation"));
  take(demands[Limit::Machines] > 0 ? Limit::Machines : Limit::Link,
       count("/stall_cycles/link") + count_if_known("/stall_cycles/read_machines").value_or(0) +
           count_if_known("/stall_cycles/write_machines").value_or(0));
  take(Limit::SameLine, count("/stall_cycles/same_line"));
  // A snoop turns a hit into a miss, and a lost atomic wastes a read and a write.
  take(Limit::Snoops, count("/stall_cycles/other_card") +
                          std::min(count("/cache/snoops"), misses) * read +
                          count("/atomics/lost") * 2 * parameters.hit_cycles);
  double buffers = count("/stall_cycles/buffers");
  if (counts.at("speed") == "fast") {
    // The formula has these waits in the latency, but doesn't count them.
    const double trip = std::max(read, in_cycles(parameters, parameters.write_ns));
    buffers = std::max(buffers,
                       left - count("/responses") * trip -
                           count("/interrupts") * in_cycles(parameters, parameters.interrupt_ns));
  }
  take(Limit::Buffers, buffers);
  waits[Limit::Latency] = left;
  window_cycles = (left + (computes_in_turn_ ? 0 : busy_compute_)) / most_in_flight;
}

void Attribution::find_shares() {
  // First what the bursts would cost with next to nothing in them, one command at a time.
  const double bursts = count("/burst_count");
  const double trips =
      std::min(kTripsOfABurst * bursts, count("/cache/misses")) *
          in_cycles(parameters, parameters.read_ns) +
      std::min(bursts, count("/interrupts")) * in_cycles(parameters, parameters.interrupt_ns);
  const double cold = std::min(kColdPages, count("/translation/tlb_misses")) *
                      (in_cycles(parameters, parameters.walk_ns) + parameters.erat_miss_cycles);
  ByLimit waited = waits;
  ByLimit needed = demands;
  const double fixed_trips = std::min(trips, waits[Limit::Latency]);
  const double fixed_walks = std::min(cold, demands[Limit::Translation]);
  waited[Limit::Latency] -= fixed_trips;
  needed[Limit::Translation] -= fixed_walks;
  if (fixed_walks > 0) waited[Limit::Translation] *= 1 - fixed_walks / (walk_cycles + erat_cycles);
  // Of items that are worked on side by side, each waits for its computing as for its loads.
  waited[Limit::Compute] = busy_compute_;
  // What was computed with nothing in flight doesn't hold the busy time up.
  needed[Limit::Compute] -= idle;

  // The rest of the busy time goes by what commands waited for. But to end one wait saves only
  // until another part is in use all the time.
  const double flowing = std::max(busy - fixed_trips - fixed_walks, 0.0);
  const double all_waits = std::accumulate(waited.begin(), waited.end(), 0.0);
  for (std::size_t i = 0; i < kLimitCount && all_waits > 0; ++i) {
    ByLimit others = needed;
    others.at(i) = 0;
    const double room = std::max(flowing - std::ranges::max(others), 0.0);
    const double saving = std::min(flowing * waited.at(i) / all_waits, room);
    const double in_use = std::min(needed.at(i), flowing);
    const bool is_full = in_use >= kSaturated * flowing ||
                         (in_use >= kNearlySaturated * flowing && saving >= flowing - in_use);
    shares.at(i) = is_full ? in_use : saving;
  }
  // But for snoops, some lines would not have crossed the link again.
  const double refetches =
      std::min(1.0, count("/cache/snoops") / std::max(count("/cache/misses"), 1.0));
  shares[Limit::Snoops] += shares[Limit::Link] * refetches;
  shares[Limit::Link] *= 1 - refetches;
  shares[Limit::Credits] = shares[Limit::Latency] * starved;
  shares[Limit::Latency] -= shares[Limit::Credits];
  shares[Limit::Compute] = std::max(shares[Limit::Compute] + idle, std::min(array_cycles, cycles));
  // Short computations on lines that a full link spaces out only look like one busy unit.
  if (array_cycles == 0 && shares[Limit::Link] >= kSaturated * shares[Limit::Compute]) {
    shares[Limit::Compute] = std::min(shares[Limit::Compute], kSaturated * shares[Limit::Link]);
  }
  shares[Limit::Start] = cycles - idle - flowing;
  for (double& share : shares) share = std::clamp(share / cycles, 0.0, 1.0);
}

// An AFU that waits for its loads keeps as many in flight as it can. One that is always at work,
// and mostly has far fewer, has its data early.
void Attribution::weigh_constant_work() {
  constexpr double kFarFewer = 0.65;
  constexpr double kFarFewerWithLanes = 0.4;
  constexpr double kMoreThanItsLanes = 1.15;
  const bool is_rtl = counts.at("speed") == "rtl";
  const auto first = static_cast<Limit>(std::ranges::max_element(shares) - shares.begin());
  const double flowing = (1 - shares[Limit::Start]) * cycles;
  if (working.value_or(0) * cycles < kAlwaysWorking * flowing ||
      (!is_rtl && (computes_in_turn_ || busy_compute_ == 0)) || first == Limit::Compute ||
      first == Limit::Start || first == Limit::Credits ||
      std::ranges::max(demands) >= kNearlySaturated * flowing) {
    return;
  }
  const double in_use = (latency + busy_compute_) / flowing / most_in_flight;
  if (in_use < (is_rtl ? kFarFewer : kFarFewerWithLanes)) {
    demands[Limit::Compute] = cycles;
    find_shares();
  } else {
    is_undecided = first == Limit::Latency && (is_rtl || in_use > kMoreThanItsLanes);
  }
}

}  // namespace caper::tool::results
