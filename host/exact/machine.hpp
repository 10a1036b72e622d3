#pragma once

#include <map>

#include "host/exact/conflict_finder.hpp"
#include "host/exact/lockstep_cards.hpp"
#include "host/exact/scheduler.hpp"
#include "psl_model/interface/host_agent.hpp"
#include "psl_model/interface/random.hpp"

namespace caper::exact {

/// The modelled host of one process. Only the thread whose turn it is may use it, or a card that
/// runs for that thread.
class Machine final : public psl::HostAgent {
 public:
  /// Null unless the program was built for an exact host.
  static Machine* instance();
  /// Again in a forked child, which keeps nothing of its parent's.
  static Machine& start();

  void add_card(runtime::LocalCard& card);
  void add_core(Agent& agent);
  void remove_core(Agent& agent);

  /// Ends the cores' permission to use a granule without asking: to store, or to load too.
  void recall(std::uintptr_t address, bool loads_too, const Agent* but = nullptr);
  void retire(Core::Recent& recent, bool stores);
  /// For pages that are unmapped, whose addresses may be used again for others.
  void forget(std::uintptr_t address, std::size_t bytes);
  /// Puts a miss on the cards' bus.
  psl::Snooped request(std::uintptr_t address, bool stores);
  /// Counts a miss to a card's memory, and gives its cost. Nothing for the host's own.
  std::optional<HostCaches::Source> reach_card_memory(std::uintptr_t address, bool stores);
  /// What it adds to a miss that a card holds the line.
  [[nodiscard]] Time snoop_time(std::uintptr_t address, const HostCaches::Line& line) const;
  /// Under chaos, sometimes up to two of the link's latencies.
  Time random_delay();

  void snoop(psl::Address line, bool invalidates) override;
  void note_access(const psl::Command& command, psl::Address address, std::size_t bytes,
                   bool store) override;

  const psl::Parameters parameters;
  Scheduler scheduler;
  LockstepCards cards;
  HostCaches caches{parameters};
  DataPlaces places;
  ConflictFinder conflicts;
  Time snoop_ns = parameters.snoop_ns;
  /// How far a thread may run ahead of the others while no card is active. It grows for as long as
  /// they share nothing.
  Time lead = 0;
  /// Of the threads that have not been joined: the Agent of one that runs, or else null and its
  /// end.
  std::map<pthread_t, std::pair<const Agent*, Time>> threads;

 private:
  Machine();
  ~Machine() = default;

  std::vector<Agent*> cores_;
  Time card_memory_ns_ = 0;
  psl::CoherenceBus* bus_ = nullptr;
  std::optional<psl::Random> chaos_;
};

}  // namespace caper::exact
