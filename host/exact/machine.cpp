#include "host/exact/machine.hpp"

#include <mutex>

#include "host/exact/exact_host.hpp"
#include "host/exact/monitor.hpp"
#include "host/memory/card_memory.hpp"
#include "host/timeline/run_timeline.hpp"

namespace caper::exact {
namespace {

Machine* the_machine = nullptr;

std::optional<psl::Random> chaos_of(const psl::Parameters& parameters) {
  if (!parameters.chaos.has(psl::ChaosKind::Delays)) return std::nullopt;
  // Not the cards' own sequence.
  return psl::Random(~parameters.seed);
}

}  // namespace

Machine::Machine()
    : parameters(timeline::timed_run() != nullptr ? timeline::timed_run()->parameters
                                                  : psl::Parameters()),
      conflicts(caches, places,
                timeline::timed_run() != nullptr ? &timeline::timed_run()->conflicts : nullptr),
      chaos_(chaos_of(parameters)) {}

Machine* Machine::instance() { return the_machine; }

Machine& Machine::start() {
  the_machine = new Machine;
  memory::set_host_cache(
      [](psl::Address line) { return the_machine->caches.holds(the_machine->caches.line(line)); });
  return *the_machine;
}

void Machine::add_card(runtime::LocalCard& card) {
  const runtime::CardConfig& config = card.config();
  bus_ = config.coherence_bus;
  bus_->set_host(this);
  snoop_ns = config.parameters.snoop_ns;
  card_memory_ns_ = config.parameters.link.host_access_ns;
  if (!chaos_) chaos_ = chaos_of(config.parameters);
  cards.add(card);
  start_monitor(*this);
}

void Machine::add_core(Agent& agent) {
  cores_.push_back(&agent);
  caches.set_cores(cores_.size());
  if (cores_.size() > 1) start_monitor(*this);
}

void Machine::remove_core(Agent& agent) {
  for (const bool stores : {false, true}) {
    for (Core::Recent& recent : agent.core.recent[stores]) retire(recent, stores);
  }
  std::erase(cores_, &agent);
  caches.set_cores(std::max<std::size_t>(cores_.size(), 1));
}

void Machine::retire(Core::Recent& recent, bool stores) {
  conflicts.keep(std::exchange(recent, {}), stores, cards.are_busy());
}

void Machine::recall(std::uintptr_t address, bool loads_too, const Agent* but) {
  const std::uint64_t granule = address >> kGranuleShift;
  for (Agent* agent : cores_) {
    for (const bool stores : {true, false}) {
      Core::Recent& recent = agent->core.recent[stores][granule % Core::kRecent];
      const bool matches = (recent.key ^ granule) << (64 - Core::kEpochShift) == 0;
      if (matches && agent != but && (stores || loads_too)) retire(recent, stores);
    }
  }
}

void Machine::forget(std::uintptr_t address, std::size_t bytes) {
  caches.forget(address, bytes);
  conflicts.begin_epoch();
}

psl::Snooped Machine::request(std::uintptr_t address, bool stores) {
  if (cards.members().empty()) return psl::Snooped::Nobody;
  const std::lock_guard turn(*bus_);
  return bus_->host_requests(address & ~(kGranuleBytes - 1), stores);
}

std::optional<HostCaches::Source> Machine::reach_card_memory(std::uintptr_t address, bool stores) {
  const unsigned number = memory::card_of(address);
  if (number == 0) return std::nullopt;
  memory::note_host_access(address);
  const psl::LinkParameters* link = &parameters.link;
  for (const auto& [card, next_event] : cards.members()) {
    if (card->config().parameters.link.card != number) continue;
    link = &card->config().parameters.link;
    psl::Statistics& counts = card->config().record->statistics;
    ++(stores ? counts.host_stores : counts.host_loads);
  }
  return HostCaches::Source{link->host_access_ns, link->host_access_gb_per_s};
}

Time Machine::snoop_time(std::uintptr_t address, const HostCaches::Line& line) const {
  if (!memory::is_card_memory(address)) return snoop_ns;
  // The miss goes to that card anyway. Fitted to Ji et al., MICRO 2024: 11 to 17%, and 36 to 40%.
  constexpr double kIfClean = 0.14;
  constexpr double kIfDirty = 0.38;
  return card_memory_ns_ * (conflicts.is_written_by_card(line) ? kIfDirty : kIfClean);
}

Time Machine::random_delay() {
  constexpr std::uint64_t kOneIn = 4;
  if (!chaos_ || chaos_->below(kOneIn) != 0) return 0;
  return static_cast<Time>(chaos_->below(static_cast<std::uint64_t>(2 * cards.quantum())));
}

void Machine::snoop(psl::Address line, bool invalidates) {
  const unsigned bytes = runtime::Simulation::current().config().parameters.line_bytes();
  for (psl::Address at = line; at < line + bytes; at += kGranuleBytes) {
    HostCaches::Line& held = caches.line(at);
    conflicts.note_snoop(held);
    if (invalidates && held.holders != 0) cards.note_write_to_held_line();
    recall(at, invalidates);
    HostCaches::snoop(held, invalidates);
  }
}

void Machine::note_access(const psl::Command& command, psl::Address address, std::size_t bytes,
                          bool store) {
  const runtime::Simulation& card = runtime::Simulation::current();
  const runtime::AfuAccess access = card.access_of(command, store, address, bytes);
  for (const psl::Address end = address + bytes; address < end;) {
    const std::size_t size = std::min(end - address, kGranuleBytes - address % kGranuleBytes);
    recall(address, true);
    recall(address ^ kGranuleBytes, true);
    if (store) caches.line(address).written = card.time();
    if (command.opcode == psl::Opcode::WriteInj) caches.push(caches.line(address));
    conflicts.check(address, size, access);
    address += size;
  }
}

bool is_on() { return the_machine != nullptr; }

void configure(runtime::CardConfig& config) {
  if (config.served || config.twin) {
    throw SystemError(ENODEV, std::string("a program built for an exact host can't use ") +
                                  (config.twin ? "--twin" : "a served card") +
                                  ": build it without caper::exact_host for that");
  }
  config.is_lockstep = true;
  // A formula would take no lines from the host's caches.
  config.parameters.fast = false;
}

void add_card(runtime::LocalCard& card) { the_machine->add_card(card); }

void remove_card(const runtime::Card& card) { the_machine->cards.remove(card); }

}  // namespace caper::exact
