#include "report/attribution.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "psl/buffers.hpp"
#include "psl/commands.hpp"
#include "psl/range.hpp"

namespace caper::tool {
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

double in_cycles(const psl::Parameters& parameters, double ns) {
  return static_cast<double>(parameters.cycles(ns));
}

double journeys_of(const Attribution& run) {
  return std::min(
      run.count("/burst_count") * in_cycles(run.parameters, run.parameters.mmio_write_ns),
      run.cycles - run.busy);
}

struct TranslationCycles {
  double walks;
  double erat_misses;
};

TranslationCycles translation_cycles(const Attribution& run) {
  const psl::Parameters& profile = run.parameters;
  return {run.count("/translation/tlb_misses") * in_cycles(profile, profile.walk_ns) +
              run.count("/translation/page_faults") * in_cycles(profile, profile.fault_ns),
          run.count("/translation/erat_misses") * profile.erat_miss_cycles};
}

}  // namespace

Attribution::Attribution(const nlohmann::json& card, const psl::Parameters& profile,
                         double array_cycles)
    : counts(card),
      parameters(profile),
      cycles(count("/cycles")),
      // Commands that were never answered are busy after the last burst's end.
      busy(std::min(cycles, std::max(count("/busy_cycles"), 1.0))),
      idle(cycles - busy - journeys_of(*this)),
      latency(std::max(count("/latency/total_cycles"), 1.0)),
      in_flight(latency / busy),
      starved(in_flight >= kAllCreditsInUse * parameters.credits
                  ? 1
                  : std::min(1.0, count("/stall_cycles/credits") / busy)) {
  find_demands(array_cycles);
  find_waits();
  find_shares();
}

double Attribution::count(const char* path) const {
  return counts.at(nlohmann::json::json_pointer(path)).get<double>();
}

void Attribution::find_demands(double array_cycles) {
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
  // Strict commands are translated in turn. If there wasn't the time for that, they were not
  // Strict, and only their walks took turns.
  const auto [walks, erat_misses] = translation_cycles(*this);
  demands[Limit::Translation] =
      walks + (kSaturated * (walks + erat_misses) <= busy ? erat_misses : 0);
  for (double& demand : demands) demand = std::min(demand, busy);
  demands[Limit::Compute] = std::min(std::max(array_cycles, idle), cycles);
}

void Attribution::find_waits() {
  const double misses = count("/cache/misses");
  const double read = in_cycles(parameters, parameters.read_ns);
  double left = latency;
  const auto take = [&](Limit limit, double wait) { left -= waits[limit] = std::min(wait, left); };
  take(Limit::Translation, count("/stall_cycles/translation"));
  take(Limit::Link, count("/stall_cycles/link"));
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
  if (fixed_walks > 0) {
    const auto [walks, erat_misses] = translation_cycles(*this);
    waited[Limit::Translation] *= 1 - fixed_walks / (walks + erat_misses);
  }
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
  shares[Limit::Compute] = std::max(shares[Limit::Compute] + idle, demands[Limit::Compute]);
  shares[Limit::Start] = cycles - idle - flowing;
  for (double& share : shares) share = std::clamp(share / cycles, 0.0, 1.0);
}

}  // namespace caper::tool
