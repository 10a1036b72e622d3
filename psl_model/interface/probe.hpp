// What the PSL shows to a trace or to the traffic counters. A probe changes no count.
#pragma once

#include <utility>
#include <variant>

#include "psl_model/interface/axi.hpp"
#include "psl_model/interface/range.hpp"
#include "psl_model/interface/statistics.hpp"

namespace caper::psl {
namespace event {

struct JobCommand {
  Cycle cycle;
  JobOpcode opcode;
  std::uint64_t operand;
};

struct JobDone {
  Cycle cycle;
  std::uint64_t error;
};

/// It is a burst only if a command follows.
struct BurstStart {
  Cycle cycle;
  /// Where that cycle would lie, were the card's bursts laid end to end.
  Cycle position;
};

struct Mmio {
  Cycle cycle;
  MmioAccess access;
};

struct MmioAck {
  Cycle cycle;
  std::uint64_t data;
};

/// What translation has missed since the last command or range.
struct Misses {
  std::uint64_t tlb;
  std::uint64_t pages;
};

struct Issue {
  Cycle cycle;
  Command command;
  Misses misses;
};

struct Answer {
  Cycle cycle;
  Cycle issued;
  Command command;
  Address key;  ///< As TransactionState has it.
  Response response;
  Lookup lookup;
};

/// A range of fast speed, from its first command's issue to its last response.
struct Booking {
  Cycle cycle;
  Cycle due;
  Range range;
  std::uint64_t commands;
  std::uint64_t total_latency;
  Misses misses;
};

/// The end of such a range.
struct Transfer {
  Cycle cycle;
  Range range;
  Address space_key;
  std::uint64_t commands;
  std::uint64_t bytes;  ///< As the statistics count them: fewer if it has failed.
};

struct Snoop {
  Cycle cycle;
  Address key;
  bool by_host;  ///< Or else for another card.
};

struct Axi {
  Cycle cycle;
  AxiEvent event;
};

/// The commands in flight, and the open AXI bursts, will get no answer.
struct Drop {
  Cycle cycle;
};

}  // namespace event

using ProbeEvent = std::variant<event::JobCommand, event::JobDone, event::BurstStart, event::Mmio,
                                event::MmioAck, event::Issue, event::Answer, event::Booking,
                                event::Transfer, event::Snoop, event::Axi, event::Drop>;

/// Called on the card's own thread only.
class Probe {
 public:
  virtual void on_event(const ProbeEvent& event) = 0;

 protected:
  ~Probe() = default;
};

/// Without a probe, an event costs one comparison.
class ProbePoint {
 public:
  ProbePoint(Probe* probe, const Statistics& statistics) : probe_(probe), statistics_(statistics) {
    take_misses();
  }

  [[nodiscard]] bool on() const { return probe_ != nullptr; }

  /// `make` gives the event, and is called only if it is wanted.
  template <typename Make>
  void notify(Make make) {
    if (on()) [[unlikely]] {
      deliver(make);
    }
  }

  event::Misses take_misses() {
    const event::Misses before =
        std::exchange(misses_, {statistics_.tlb_misses, statistics_.page_faults});
    return {misses_.tlb - before.tlb, misses_.pages - before.pages};
  }

 private:
  template <typename Make>
  [[gnu::noinline]] void deliver(Make make) {
    probe_->on_event(make());
  }

  Probe* probe_;
  const Statistics& statistics_;
  event::Misses misses_{};
};

}  // namespace caper::psl
