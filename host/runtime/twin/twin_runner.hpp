#pragma once

#include <set>

#include "afu/abi/twin_traits.hpp"
#include "host/runtime/twin/job.hpp"
#include "host/runtime/twin/side.hpp"

namespace caper::runtime::twin {

/// What the reference has made of a job, with its writes and events held back.
struct DryRun {
  Side& side;
  Inputs& inputs;
  psl::Cycle cycles;
  bool faulted;
  bool stopped_with_error;
};

/// Runs chosen jobs on the twin, whose clock stands still in between, and compares what it writes.
class TwinRunner final : psl::Probe {
 public:
  /// The configuration is the reference's.
  TwinRunner(const CardConfig& config, RequestSource& requests);

  /// The twin is attached only when it is first needed. `inputs` are what that attach is to read.
  void note_attach(const Attach& attach, const TwinTraits& traits, Inputs& inputs,
                   std::uint16_t device);
  /// A write that starts no job reaches the twin before its next one.
  void note_write(const psl::MmioAccess& write);
  /// Warns if the twin has just run a job, and reads otherwise than the reference did.
  void compare_read(const psl::MmioAccess& read, std::uint64_t data);
  void note_job_without_twin(const Job& job) {
    is_up_to_date_ = false;
    has_missed_jobs_ = true;
    has_missed_wed_ |= job.start == Job::Start::Wed;
  }
  void detach();
  void power_off() { twin_.power_off(); }

  /// Before the reference begins what may be a job, but is not the WED's. False if the twin is
  /// lost.
  bool prepare(const Side& reference);
  /// When it returns, the program has had the writes and the events of one of the two.
  void run(const Job& job, const DryRun& dry);

  /// The run has failed, and the twin takes no more jobs.
  void give_up(const std::string& why);
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  [[nodiscard]] psl::Cycle limit_for(psl::Cycle reference_cycles) const;

 private:
  enum class End : std::uint8_t { Finished, Abandoned, Lost };

  struct Store {
    psl::Command command;
    psl::Cycle issued;
    std::optional<psl::AxiBurst> burst;
  };

  void on_event(const psl::ProbeEvent& event) override;
  bool attach(std::uint64_t wed, JobMemory::Mode mode, Inputs& inputs);
  void check_descriptor();
  bool set_up();
  bool deliver_writes();
  bool settle(psl::Cycle silence);
  void park();
  bool start(const Job& job, JobMemory::Mode mode, Inputs& inputs);
  End await_end(const Job& job, const DryRun& dry, std::uint64_t errors);
  [[nodiscard]] psl::Cycle silence_that_ends(const Job& job, const DryRun& dry) const;
  void fall_back(const DryRun& dry);
  bool judge(const Job& job, const DryRun& dry, bool faulted);
  void note_sample(const Job& job, psl::Cycle cycles, psl::Cycle twin_cycles);
  [[nodiscard]] ByteRange unchecked_bytes(const Job& job) const;
  [[nodiscard]] std::string describe(const Difference& difference, const Job& job,
                                     const WriteLog& reference) const;
  [[nodiscard]] std::string describe_store(psl::Address address) const;
  [[nodiscard]] std::string why_unfinished(const Job& job, const DryRun& dry) const;
  void fail(const std::string& message);

  RequestSource& requests_;
  instrument::TwinBlock& block_;
  /// Its own, or it would snoop the lines of the reference's dry run.
  psl::CoherenceBus coherence_bus_;
  CardConfig config_;
  Side twin_{config_, requests_};
  Attach program_;
  TwinTraits traits_;
  std::uint16_t reference_device_ = 0;
  Inputs* attach_inputs_ = nullptr;
  Inputs idle_inputs_;
  std::vector<psl::MmioAccess> writes_;
  std::vector<Store> stores_;
  psl::Cycle job_began_ = 0;
  psl::Cycle last_answer_ = 0;
  /// The registers read since its last job, and those that have ever read differently.
  std::set<std::uint32_t> read_registers_;
  std::set<std::uint32_t> odd_registers_;
  bool is_up_to_date_ = false;
  bool has_missed_jobs_ = false;  ///< Since the attach.
  bool has_missed_wed_ = false;
  bool has_checked_descriptor_ = false;
  bool is_lost_ = false;
};

}  // namespace caper::runtime::twin
