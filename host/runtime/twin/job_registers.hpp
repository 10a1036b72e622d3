#pragma once

#include <array>
#include <vector>

#include "afu/abi/job.h"
#include "host/runtime/twin/job.hpp"

namespace caper::runtime::twin {

/// Follows a program's writes to the registers of caper/afu/job.h, to find each job.
class JobRegisters {
 public:
  [[nodiscard]] static bool covers(std::uint32_t offset) {
    return offset < CAPER_REGISTER_QUEUE_TAIL + sizeof(std::uint64_t);
  }

  /// Adds the jobs that the write submits. False if it submits none, and is for the AFU as it is.
  bool take(const psl::MmioAccess& write, std::vector<Job>& jobs) {
    // The upper half of a register has the lower offset, and a write to the lower half counts.
    std::uint64_t& value = values_.at(write.offset / 8);
    const std::uint64_t word = write.data & 0xFFFF'FFFF;
    if (!write.doubleword && write.offset % 8 == 0) {
      value = word << 32 | (value & 0xFFFF'FFFF);
      return false;
    }
    value = write.doubleword ? write.data : (value >> 32 << 32 | word);
    const std::uint32_t offset = write.offset & ~7U;
    if (offset == CAPER_REGISTER_DOORBELL) {
      jobs.push_back({.start = Job::Start::Doorbell, .address = value});
      return true;
    }
    if (offset == CAPER_REGISTER_QUEUE) tail_ = 0;
    return offset == CAPER_REGISTER_QUEUE_TAIL &&
           take_tail(static_cast<std::uint32_t>(value), jobs);
  }

 private:
  bool take_tail(std::uint32_t tail, std::vector<Job>& jobs) {
    const std::uint64_t queue = values_[CAPER_REGISTER_QUEUE / 8];
    const std::uint64_t slots = std::uint64_t{1} << queue % 32;
    // That is an error, which the AFU reports.
    if (tail - tail_ > slots) return false;
    for (; tail_ != tail; ++tail_) {
      jobs.push_back({.start = Job::Start::Queue,
                      .address = psl::line_of(queue) + tail_ % slots * psl::kLineBytes,
                      .tail = tail_ + 1});
    }
    return true;
  }

  std::array<std::uint64_t, 4> values_{};
  std::uint32_t tail_ = 0;
};

}  // namespace caper::runtime::twin
