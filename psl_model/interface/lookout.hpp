// What the PSL shows to a trace or a survey, one happening at a time. Nothing seen changes a count.
#pragma once

#include <utility>
#include <variant>

#include "psl_model/interface/range.hpp"
#include "psl_model/interface/statistics.hpp"

namespace caper::psl {
namespace seen {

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
  Address key;  ///< As Progress has it.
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

/// The commands in flight will get no answer.
struct Drop {
  Cycle cycle;
};

}  // namespace seen

using Sighting =
    std::variant<seen::JobCommand, seen::JobDone, seen::BurstStart, seen::Mmio, seen::MmioAck,
                 seen::Issue, seen::Answer, seen::Booking, seen::Transfer, seen::Snoop, seen::Drop>;

/// Called on the card's own thread only.
class Watcher {
 public:
  virtual void see(const Sighting& sighting) = 0;

 protected:
  ~Watcher() = default;
};

/// Without a watcher, a sighting costs one comparison.
class Lookout {
 public:
  Lookout(Watcher* watcher, const Statistics& statistics)
      : watcher_(watcher), statistics_(statistics) {
    take_misses();
  }

  [[nodiscard]] bool on() const { return watcher_ != nullptr; }

  /// `make` gives the sighting, and is called only if it is wanted.
  template <typename Make>
  void tell(Make make) {
    if (on()) [[unlikely]] {
      pass_on(make);
    }
  }

  seen::Misses take_misses() {
    const seen::Misses before =
        std::exchange(misses_, {statistics_.tlb_misses, statistics_.page_faults});
    return {misses_.tlb - before.tlb, misses_.pages - before.pages};
  }

 private:
  template <typename Make>
  [[gnu::noinline]] void pass_on(Make make) {
    watcher_->see(make());
  }

  Watcher* watcher_;
  const Statistics& statistics_;
  seen::Misses misses_{};
};

}  // namespace caper::psl
