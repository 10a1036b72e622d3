#include "host/instrument/state_sampler.hpp"

#include <cstring>

namespace caper::instrument {

psl::Cycle StateSampler::advance(const psl::ToAfu& in, psl::FromAfu& out,
                                 psl::Cycle limit) noexcept {
  if ((in.signals & psl::ToAfu::kResponse) != 0) --in_flight_;
  if ((in.signals & psl::ToAfu::kJob) != 0 && in.job == psl::JobOpcode::Reset) in_flight_ = 0;
  // A count of a job's cycles starts again with the next job.
  if ((in.signals & psl::ToAfu::kMmio) != 0 && !in.mmio.read) counters_.clear();
  psl::Cycle ran = 0;
  if (in_flight_ <= 0) {
    ran = afu_.advance(in, out, limit);
  } else if (until_sample_ == 0) {
    ran = sample(in, out);
  } else {
    ran = afu_.advance(in, out, std::min(limit, until_sample_));
    until_sample_ -= ran;
  }
  now_ += ran;
  if ((out.signals & psl::FromAfu::kCommand) != 0) ++in_flight_;
  return ran;
}

[[gnu::noinline]] psl::Cycle StateSampler::sample(const psl::ToAfu& in, psl::FromAfu& out) {
  constexpr std::size_t kLeastInterval = 64;
  constexpr std::size_t kStateBytesPerCycle = 16;
  before_.assign(state().begin(), state().end());
  const psl::Cycle ran = afu_.advance(in, out, 1);
  traffic_.working_samples += has_worked();
  // Uneven, so that it doesn't fall in step with a loop of the AFU's.
  const std::size_t interval = std::max(kLeastInterval, before_.size() / kStateBytesPerCycle);
  until_sample_ = interval + (++traffic_.samples * 0x9E37'79B9'7F4A'7C15 >> 32) % interval;
  return ran;
}

bool StateSampler::has_worked() {
  constexpr std::size_t kBlock = 64;
  const std::span<const std::byte> after = state();
  for (std::size_t block = 0; block < after.size(); block += kBlock) {
    const std::size_t end = std::min(block + kBlock, after.size());
    if (std::memcmp(&before_[block], &after[block], end - block) == 0) continue;
    for (std::size_t at = block; at + sizeof(std::uint16_t) <= end; at += sizeof(std::uint16_t)) {
      std::uint16_t from = 0;
      std::uint16_t to = 0;
      std::memcpy(&from, &before_[at], sizeof from);
      std::memcpy(&to, &after[at], sizeof to);
      if (from != to && is_work(at, from, to)) return true;
    }
  }
  return false;
}

bool StateSampler::is_work(std::size_t offset, std::uint16_t from, std::uint16_t to) {
  // Longer than any pause that loading could hide.
  constexpr std::uint16_t kLongCount = 2048;
  if (static_cast<std::uint16_t>(to - from) != 1) return true;
  const auto [entry, is_new] = counters_.try_emplace(offset, Counter{to, now_});
  Counter& counter = entry->second;
  const auto risen = static_cast<std::uint16_t>(to - counter.value);
  const bool has_restarted = !is_new && (risen == 0 || risen > now_ - counter.cycle);
  counter = {
      to, now_,
      to < kLongCount && (counter.restarts || (has_restarted && counter.value < kLongCount))};
  return counter.restarts;
}

}  // namespace caper::instrument
