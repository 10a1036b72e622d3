#pragma once

#include <map>
#include <vector>

#include "psl_model/interface/protocol.hpp"

namespace caper::runtime::twin {

/// The program's writes since the attach that started no job, on their way to the twin. They are
/// settings, which it needs, or acknowledgements, of which it must get only those of its own jobs.
class RegisterWrites {
 public:
  void note_job(bool ran_on_twin, bool interrupted);
  /// Whether the register would then have had this same value once after every job, or after every
  /// interrupt, and at no other time. So has a strobe that moves on to the next buffer, though.
  [[nodiscard]] bool may_acknowledge(const psl::MmioAccess& write) const;
  void set_acknowledging(std::uint32_t offset, bool is) { registers_[offset].acknowledges = is; }

  void add(const psl::MmioAccess& write);
  /// Then they must be taken.
  [[nodiscard]] bool is_full() const { return writes_.size() >= kMostWrites; }
  /// Those that the twin has yet to get.
  std::vector<psl::MmioAccess> take();
  /// Those since its last job that may have acknowledged another, with each register once.
  [[nodiscard]] const std::vector<psl::MmioAccess>& suspects() const { return suspects_; }
  /// All that were taken but the acknowledgements, for a twin that has been reset.
  [[nodiscard]] std::vector<psl::MmioAccess> settings() const;

 private:
  static constexpr std::size_t kMostWrites = 1 << 20;

  struct Register {
    std::uint64_t value = 0;
    std::uint64_t writes = 0;
    std::uint64_t twin_interrupts = 0;  ///< At the last write that was passed on.
    bool is_irregular = false;
    bool acknowledges = false;
  };

  std::map<std::uint32_t, Register> registers_;
  std::vector<psl::MmioAccess> writes_;
  std::size_t taken_ = 0;
  std::vector<psl::MmioAccess> suspects_;
  std::uint64_t jobs_ = 0;
  std::uint64_t interrupts_ = 0;
  std::uint64_t twin_interrupts_ = 0;
  bool has_missed_last_job_ = false;
};

}  // namespace caper::runtime::twin
