#pragma once

#include <caper/layout.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "host/runtime/card_config.hpp"
#include "host/runtime/event_sink.hpp"
#include "psl_model/interface/observer.hpp"

namespace caper::instrument {
class Recorder;
}

namespace caper::runtime {

inline constexpr std::uint64_t kMessagesOfAKind = 10;

/// Passes on what a card's PSL reports: to the programs as events, and to the person at once.
/// A `context` is a handle, or psl::kEveryContext.
class Reporter final : public psl::Observer {
 public:
  explicit Reporter(const CardConfig& config)
      : card_name_(config.name),
        axi_(config.module != nullptr ? config.module->axi : nullptr),
        record_(*config.record),
        bursts_(config.run != nullptr && config.run->wants_details ? &config.run->bursts
                                                                   : nullptr) {}

  /// It may be null.
  void copy_to(instrument::Recorder* recorder) { recorder_ = recorder; }
  /// The AFU to ask what a faulting command was for. It may be null.
  void ask(const psl::AfuPort* afu) { afu_ = afu; }
  /// Whose memory the AFU reaches: 0 for this process.
  void note_process(pid_t process) { process_ = process; }

  void listen(unsigned handle, std::shared_ptr<EventSink> events) {
    listeners_[handle] = std::move(events);
  }
  /// Closes its events.
  void remove(unsigned context);
  [[nodiscard]] bool listens_to(unsigned handle, const EventSink* events) const;
  /// One whose program is waiting for an event.
  [[nodiscard]] std::optional<unsigned> waiting_context() const;
  [[nodiscard]] bool is_any_awaited() const;
  void notify(unsigned context, const std::string& message) const;
  /// It fails the run, and the run's replay.
  void note_failure(const std::string& message);

  void on_interrupt(unsigned context, unsigned number) override;
  [[nodiscard]] bool is_pending(unsigned context, unsigned number) override;
  void on_fault(const psl::Fault& fault) override;
  void on_afu_error(unsigned context, std::uint64_t code, const std::string& cause,
                    psl::Cycle cycle) override;
  void on_context_end(unsigned context) override;
  void on_violation(unsigned context, const std::string& message) override;
  void on_warning(unsigned context, const std::string& message) override;
  void on_burst(const psl::Burst& finished) override;
  void on_halt(const std::string& reason) override;

 private:
  template <typename Visit>
  void for_listeners(unsigned context, Visit visit) const;
  void post(unsigned context, const Event& event);
  void fail(unsigned context, const std::string& message, std::uint64_t code);
  void notify_first_few(unsigned context, std::uint64_t count, const char* what,
                        const std::string& message) const;

  std::string card_name_;
  const psl::AxiLayout* axi_;
  const psl::AfuPort* afu_ = nullptr;
  pid_t process_ = 0;
  instrument::CardRecord& record_;
  instrument::BurstLog* bursts_;  ///< Null if nobody will read it.
  instrument::Recorder* recorder_ = nullptr;
  std::uint64_t warnings_ = 0;
  std::map<unsigned, std::shared_ptr<EventSink>> listeners_;
};

}  // namespace caper::runtime
