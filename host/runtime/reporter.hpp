#pragma once

#include <caper/layout.hpp>
#include <memory>
#include <string>

#include "psl/observer.hpp"
#include "runtime/events.hpp"
#include "runtime/run_block.hpp"

namespace caper::runtime {

/// Passes on what a card's PSL reports: to the program as events, and to the person at once.
class Reporter final : public psl::Observer {
 public:
  Reporter(std::string card_name, CardRecord& record, BurstLog* bursts)
      : card_name_(std::move(card_name)), record_(record), bursts_(bursts) {}

  /// Closes the events listened to so far.
  void listen(std::shared_ptr<Events> events);
  [[nodiscard]] bool program_awaits_event() const { return events_ && events_->has_waiter(); }
  [[nodiscard]] bool listens_to(const Events* events) const { return events_.get() == events; }
  void tell(const std::string& message) const;
  /// The AFU has ended its job, and has nothing in flight.
  void on_end() const {
    if (events_) events_->note_end();
  }

  void on_interrupt(unsigned number) override;
  void on_fault(const psl::Fault& fault) override;
  void on_afu_error(std::uint64_t code, const std::string& cause, psl::Cycle cycle) override;
  void on_violation(const std::string& message) override;
  void on_warning(const std::string& message) override;
  void on_burst(const psl::Burst& finished) override;
  void on_halt(const std::string& reason) override;

 private:
  void post(const Event& event);
  void fail(const std::string& message, std::uint64_t code);
  void tell_first_few(std::uint64_t count, const char* what, const std::string& message) const;

  std::string card_name_;
  CardRecord& record_;
  BurstLog* bursts_;  ///< Null if nobody will read it.
  std::uint64_t warnings_ = 0;
  std::shared_ptr<Events> events_;
};

}  // namespace caper::runtime
