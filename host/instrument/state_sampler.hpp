#pragma once

#include <map>
#include <vector>

#include "host/instrument/traffic_stats.hpp"
#include "psl_model/interface/port.hpp"

namespace caper::instrument {

/// Stands between a PSL and RTL, whose pins don't show whether it computes or waits while its
/// commands are in flight. Now and then it looks whether one such cycle changes the AFU's state.
class StateSampler final : public psl::AfuPort {
 public:
  StateSampler(psl::AfuPort& afu, TrafficStats& traffic) : afu_(afu), traffic_(traffic) {}

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle limit) noexcept override;
  bool finish() noexcept override { return afu_.finish(); }
  [[nodiscard]] const char* halt_reason() const noexcept override { return afu_.halt_reason(); }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override { return afu_.state(); }

 private:
  /// Sixteen bits of the state that have been seen to count.
  struct Counter {
    std::uint16_t value;
    psl::Cycle cycle;
    bool restarts = false;  ///< As one that paces work does, unlike a count of cycles or stalls.
  };

  psl::Cycle sample(const psl::ToAfu& in, psl::FromAfu& out);
  bool has_worked();
  bool is_work(std::size_t offset, std::uint16_t from, std::uint16_t to);

  psl::AfuPort& afu_;
  TrafficStats& traffic_;
  psl::Cycle now_ = 0;
  std::int64_t in_flight_ = 0;
  /// Only cycles with a command in flight count, so the host's pace moves no sample.
  psl::Cycle until_sample_ = 0;
  std::vector<std::byte> before_;
  std::map<std::size_t, Counter> counters_;
};

}  // namespace caper::instrument
