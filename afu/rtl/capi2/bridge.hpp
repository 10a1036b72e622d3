#pragma once

#include <memory>

#include "afu/rtl/capi2/pins.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::rtl::capi2 {

/// Stands between an AFU of CAPI 2.0 and the model, to which it is an AFU of CAPI 1.0.
class Bridge {
 public:
  Bridge(const WidePins& pins, const psl::AfuOptions& options);
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;
  ~Bridge();

  /// Returns what the AFU is to see on its job, MMIO, buffer read and response pins.
  const psl::ToAfu& begin_cycle(const psl::ToAfu& in, psl::Cycle now);
  /// Sets the inputs among the WidePins.
  void drive();
  /// `afu` is what the other pins show. Returns the signals for the model.
  unsigned end_cycle(const psl::FromAfu& afu, psl::FromAfu& out);

  [[nodiscard]] bool has_work_due() const;
  /// Whether it does nothing until the model or the AFU does.
  [[nodiscard]] bool is_idle() const;

 private:
  struct Job;

  void take_job_command(const psl::ToAfu& in);
  unsigned pass_control(const psl::FromAfu& afu, psl::FromAfu& out);

  WidePins pins_;
  unsigned credits_;
  psl::ChaosKinds chaos_;
  std::uint64_t seed_;
  std::unique_ptr<Job> job_;
  psl::ToAfu to_afu_;
  /// Until its reset has ended, an AFU's outputs mean nothing.
  psl::Cycle listens_from_ = psl::kNever;
  bool is_resetting_ = false;
  bool is_started_ = false;
  /// The signals of a job's end that wait for the job's last commands.
  unsigned held_ = 0;
};

}  // namespace caper::rtl::capi2
