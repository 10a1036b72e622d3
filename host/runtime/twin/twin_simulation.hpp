#pragma once

#include <deque>

#include "host/runtime/twin/job_registers.hpp"
#include "host/runtime/twin/twin_runner.hpp"

namespace caper::runtime::twin {

/// The body of the thread of a card that has two AFUs. The reference, in C++, answers the program
/// and runs every job. If a job is chosen, that is a dry run, and the twin then does the work.
class TwinSimulation {
 public:
  TwinSimulation(const CardConfig& config, RequestSource& requests)
      : requests_(requests),
        block_(config.run->twin),
        reference_(config, requests),
        runner_(config, requests) {}

  /// As Simulation::run() does.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  /// An attach or a write that the reference is acting on. It may turn out to be a job.
  struct Action {
    Job job;
    std::uint64_t commands, bytes_written, interrupts, tlb_misses, errors;
    psl::Cycle cycles;
  };

  /// Since when the reference has been running without getting anything done.
  struct Wait {
    std::uint64_t progress = ~std::uint64_t{0};
    std::uint64_t rereads = 0;
    psl::Cycle ticking_since = 0;
    std::optional<Clock::time_point> polling_since;
  };

  void step();
  Reply serve(const Request& request);
  int attach(const Attach& attach);
  Reply read(const Request& request);
  Reply write(const Request& request);
  void submit(Job job);
  [[nodiscard]] bool can_dispatch() const;
  void dispatch();
  [[nodiscard]] std::uint64_t weight_of(std::uint64_t number) const;
  void begin(const Job& job);
  /// Ends the action, if there is one. For a chosen job, that is when both twins run.
  void conclude();
  void note_unchosen_job(const Job& job);
  void tally_unchosen_jobs();
  void run_chosen(const Action& action);
  [[nodiscard]] bool is_job(const Action& action) const;
  bool await_rest();
  /// Runs the reference a little. If it only waits or ticks, the twin is given up.
  bool run_towards_rest();
  [[nodiscard]] bool is_leaving();

  RequestSource& requests_;
  instrument::TwinBlock& block_;
  Side reference_;
  TwinRunner runner_;
  TwinTraits traits_;
  const EventSink* program_ = nullptr;
  std::uint64_t wed_ = 0;
  bool has_had_job_ = false;
  bool twin_is_polled_ = false;  ///< The program has just heard that the twin may be busy.
  JobRegisters registers_;
  std::vector<Job> submitted_;
  std::deque<Job> backlog_;  ///< Of a JobAfu: jobs that neither twin knows of yet.
  std::optional<Action> action_;
  /// Of a JobAfu: the jobs without the twin since it was last at rest, and its cycles then.
  std::uint64_t untallied_jobs_ = 0;
  psl::Cycle tallied_cycles_ = 0;
  Inputs inputs_;
  Inputs attach_inputs_;
  Wait wait_;
};

}  // namespace caper::runtime::twin
