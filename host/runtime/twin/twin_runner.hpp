#pragma once

#include <set>

#include "afu/abi/twin_traits.hpp"
#include "host/runtime/twin/job.hpp"
#include "host/runtime/twin/read_register.hpp"
#include "host/runtime/twin/register_writes.hpp"
#include "host/runtime/twin/side.hpp"

namespace caper::runtime::twin {

/// What the reference has made of a job, with its writes and events held back.
struct DryRun {
  Side& side;
  Inputs& inputs;
  psl::Cycle cycles;
  std::uint64_t tlb_misses;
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
  /// Just before a write reaches the reference, which is at rest.
  void expect_write(const psl::MmioAccess& write, Side& reference);
  /// A write that starts no job reaches the twin before its next one.
  void note_write(const psl::MmioAccess& write, Side& reference);
  /// Just after the write that may have given the reference a chosen job.
  void note_start(Side& reference);
  /// What the program gets for a read after a job, to which the reference has answered `value`.
  std::uint64_t answer(const psl::MmioAccess& read, std::uint64_t value);
  void note_job_without_twin(const Job& job, bool interrupted = false);
  /// Before a job that it is not to run.
  void fall_behind();
  void detach();
  void power_off();

  /// Before the reference begins what may be a job, but is not the WED's. False if the twin is
  /// lost.
  bool prepare(const Side& reference);
  /// When it returns, the program has had the writes and the events of one of the two.
  void run(const Job& job, const DryRun& dry);

  /// The run has failed, and the twin takes no more jobs.
  void give_up(const std::string& why);
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  /// It has run the latest job.
  [[nodiscard]] bool is_in_step() const { return is_in_step_; }
  [[nodiscard]] bool has_axi_ports() const { return config_.module->axi != nullptr; }
  [[nodiscard]] psl::Cycle limit_for(psl::Cycle reference_cycles) const;

 private:
  enum class End : std::uint8_t { Finished, Abandoned, Lost };

  // These are cycles of the twin's slowest clock.
  /// After a job's last write or interrupt, in which a stray write still belongs to that job.
  static constexpr psl::Cycle kShortSilence = 256;
  /// For work whose end nothing marks.
  static constexpr psl::Cycle kLongSilence = 4096;
  static constexpr psl::Cycle kShortestSlice = 32;

  class Silence;

  struct Store {
    psl::Command command;
    psl::Cycle issued;
    psl::Cycle answered;
    std::optional<psl::AxiBurst> burst;
  };

  void on_event(const psl::ProbeEvent& event) override;
  bool attach(std::uint64_t wed, JobMemory::Mode mode, Inputs& inputs);
  void check_descriptor();
  bool set_up();
  bool settle(psl::Cycle silence);
  void park();
  void require_no_writes();
  [[nodiscard]] psl::Cycle slowed(psl::Cycle cycles) const { return cycles * slowness_; }
  bool start(const Job& job, JobMemory::Mode mode, Inputs& inputs);
  End await_end(const Job& job, const DryRun& dry, std::uint64_t errors);
  [[nodiscard]] psl::Cycle silence_that_ends(const Job& job, const DryRun& dry) const;
  void fall_back(const DryRun& dry);
  void note_sample(const Job& job, const DryRun& dry, psl::Cycle twin_cycles);

  // In twin_registers.cpp.
  [[nodiscard]] bool has_ap_ctrl() const;
  [[nodiscard]] bool is_ap_start(const psl::MmioAccess& write) const;
  bool poll_ap_done();
  void forget_registers();
  bool deliver_writes();
  bool makes_it_interrupt(std::span<const psl::MmioAccess> writes);
  bool toggles_back(const psl::MmioAccess& write);
  bool start_over();
  bool await_empty_run();
  std::uint64_t ask_twin(const psl::MmioAccess& read, std::uint64_t value, ReadRegister& known);
  void end_reads();
  void warn_of(std::uint32_t offset, const ReadRegister& known, bool program_has_it);

  // In twin_report.cpp.
  bool judge(const Job& job, const DryRun& dry);
  [[nodiscard]] std::string describe_late_write(const Job& job, const DryRun& dry) const;
  [[nodiscard]] ByteRange unchecked_bytes(const Job& job) const;
  [[nodiscard]] std::string describe(const Difference& difference, const Job& job,
                                     const WriteLog& reference) const;
  [[nodiscard]] std::string describe_store(psl::Address address) const;
  [[nodiscard]] std::string describe(const Store& store) const;
  [[nodiscard]] std::string why_unfinished(const Job& job, const DryRun& dry) const;
  static std::string cycles_text(psl::Cycle cycles);
  void fail(const std::string& message);

  RequestSource& requests_;
  instrument::TwinBlock& block_;
  /// Its own, or it would snoop the lines of the reference's dry run.
  psl::CoherenceBus coherence_bus_;
  CardConfig config_;
  Side twin_{config_, requests_};
  psl::Cycle slowness_;  ///< The card's cycles in one of the twin's slowest clock.
  Attach program_;
  TwinTraits traits_;
  std::uint16_t reference_device_ = 0;
  Inputs* attach_inputs_ = nullptr;
  Inputs idle_inputs_;
  RegisterWrites writes_;
  std::map<std::uint32_t, ReadRegister> reads_;
  std::vector<psl::MmioAccess> watched_;     ///< The first of those.
  std::vector<std::uint64_t> before_write_;  ///< Their values, if it may acknowledge.
  std::set<std::uint32_t> odd_registers_;    ///< They have read differently.

  // Of its latest job.
  std::uint64_t last_job_ = 0;
  std::vector<Store> stores_;
  psl::Cycle job_began_ = 0;
  psl::Cycle job_limit_ = 0;
  psl::Cycle last_answer_ = 0;
  psl::Cycle last_interrupt_ = psl::kNever;
  psl::Cycle ap_done_ = psl::kNever;
  bool has_passed_ = false;

  bool is_in_step_ = false;
  bool has_interrupted_idly_ = false;  ///< Since its latest job.
  bool has_missed_jobs_ = false;       ///< Since the attach.
  bool has_missed_wed_ = false;
  bool has_checked_descriptor_ = false;
  bool is_lost_ = false;
};

}  // namespace caper::runtime::twin
