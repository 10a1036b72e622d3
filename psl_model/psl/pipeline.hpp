#pragma once

#include <algorithm>
#include <array>

#include "psl/checker.hpp"
#include "psl/memory_path.hpp"
#include "psl/parameters.hpp"
#include "psl/port.hpp"
#include "psl/tag_queue.hpp"

namespace caper::psl {

/// The timing of the command, buffer and response interfaces. Commands execute and are answered
/// in issue order. Halves go in adjacent cycles, 0 then 1, and one buffer read ends before the
/// next begins, because existing AFUs rely on that.
class Pipeline {
 public:
  /// From the first buffer write of a read to its response.
  static constexpr Cycle kResponseDelay = 5;

  Pipeline(const Parameters& parameters, MemoryPath& memory, Observer& observer,
           Statistics& statistics)
      : parameters_(parameters), memory_(memory), observer_(observer), statistics_(statistics) {}

  /// The first cycle in which drive() has something to do.
  [[nodiscard]] Cycle due() const {
    return std::min(std::min(fetch_due_, executions_.due()),
                    std::min(deliveries_.due(), responses_.due()));
  }
  [[nodiscard]] unsigned in_flight() const { return in_flight_; }
  [[nodiscard]] bool tag_is_live(Tag tag) const { return transactions_[tag].live; }

  void drive(Cycle now, ToAfu& out);
  /// Takes the command on the bus. Its tag must not be live.
  void accept(Cycle now, const FromAfu& bus);
  /// The half collected in this cycle had bad parity in these doublewords.
  void reject_data(Cycle now, Beat beat, unsigned doublewords);
  /// Forgets every command, unanswered.
  void clear();

 private:
  enum class Fetch : std::uint8_t { Request0, Request1, Collect0, Collect1 };

  void fetch(Cycle now, ToAfu& out);
  void execute(Cycle now);
  void deliver(Cycle now, ToAfu& out);
  void respond(Cycle now, ToAfu& out);
  void refuse(Cycle now, Transaction& transaction, const Rule& rule);

  const Parameters& parameters_;
  MemoryPath& memory_;
  Observer& observer_;
  Statistics& statistics_;
  unsigned in_flight_ = 0;
  Cycle fetch_due_ = kNever;
  Fetch fetch_step_ = Fetch::Request0;
  std::uint8_t next_half_ = 0;
  Cycle delivery_free_ = 0;
  TagQueue fetches_;
  TagQueue executions_;
  TagQueue deliveries_;
  TagQueue responses_;
  std::array<Transaction, kTagCount> transactions_{};
};

}  // namespace caper::psl
