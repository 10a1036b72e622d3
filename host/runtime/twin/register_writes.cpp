#include "host/runtime/twin/register_writes.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace caper::runtime::twin {

void RegisterWrites::note_job(bool ran_on_twin, bool interrupted) {
  ++jobs_;
  interrupts_ += interrupted;
  twin_interrupts_ += ran_on_twin && interrupted;
  has_missed_last_job_ = !ran_on_twin;
  if (ran_on_twin) suspects_.clear();
}

bool RegisterWrites::may_acknowledge(const psl::MmioAccess& write) const {
  const auto found = registers_.find(write.offset);
  const Register target = found != registers_.end() ? found->second : Register{};
  return !target.is_irregular && !target.acknowledges &&
         (target.writes == 0 || write.data == target.value) &&
         (target.writes + 1 == jobs_ || target.writes + 1 == interrupts_);
}

void RegisterWrites::add(const psl::MmioAccess& write) {
  const bool is_suspect = may_acknowledge(write);
  Register& target = registers_[write.offset];
  target.is_irregular = !is_suspect;
  target.value = write.data;
  ++target.writes;
  // The twin's own interrupt may be acknowledged only after the next job has begun.
  if (has_missed_last_job_ && target.twin_interrupts == twin_interrupts_) {
    if (target.acknowledges) return;
    if (is_suspect && std::ranges::count(suspects_, write.offset, &psl::MmioAccess::offset) == 0)
      suspects_.push_back(write);
  }
  target.twin_interrupts = twin_interrupts_;
  writes_.push_back(write);
}

std::vector<psl::MmioAccess> RegisterWrites::take() {
  const std::span due = std::span(writes_).subspan(std::exchange(taken_, writes_.size()));
  std::vector<psl::MmioAccess> taken(due.begin(), due.end());
  if (is_full()) {
    // The last value of each register must then do for a reset.
    std::map<std::uint32_t, psl::MmioAccess> last;
    for (const psl::MmioAccess& write : writes_) last[write.offset] = write;
    writes_.clear();
    for (const auto& [offset, write] : last) writes_.push_back(write);
    if (last.size() > kMostWrites / 2) writes_.clear();
    taken_ = writes_.size();
  }
  return taken;
}

std::vector<psl::MmioAccess> RegisterWrites::settings() const {
  std::vector<psl::MmioAccess> settings(writes_);
  std::erase_if(settings, [this](const psl::MmioAccess& write) {
    return registers_.at(write.offset).acknowledges;
  });
  return settings;
}

}  // namespace caper::runtime::twin
