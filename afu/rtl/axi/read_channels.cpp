#include "afu/rtl/axi/read_channels.hpp"

#include <fmt/format.h>

namespace caper::rtl::axi {

ReadChannels::ReadChannels(BridgeParts& parts, unsigned port, psl::Caching caching)
    : is_under_chaos_(parts.chaos.any()),
      address_(parts, port, false, caching),
      parts_(parts),
      port_(port),
      queue_(parts.requester.add_queue()),
      sender_(parts) {}

void ReadChannels::take_address(const AddressPayload* offered) {
  // Two of the longest bursts beyond what can be in flight, so that the bridge is never the limit.
  constexpr std::size_t kSpareLines = 64;
  if (Burst* burst = address_.sample(offered)) {
    const std::size_t count = burst->line_count();
    for (std::size_t i = 0; i < count; ++i) {
      const Address line = burst->base + i * kLineBytes;
      parts_.requester.read(queue_, *burst, burst->lines[i], i == 0 ? burst->first : line,
                            i + 1 == count ? burst->last : line + kLineBytes - 1);
    }
    const psl::AxiBurst& named = burst->event.burst;
    const Address skipped = named.address & (named.beat_bytes - 1U);
    burst->event.bytes = named.beats * named.beat_bytes -
                         skipped * (named.type == psl::AxiBurst::Type::Fixed ? named.beats : 1);
    lines_held_ += count;
    open_.push_back(burst);
    oldest_ = open_.front();
  }
  address_.receiver().allow(lines_held_ < parts_.credits + kSpareLines);
}

void ReadChannels::finish() {
  lines_held_ -= shown_->line_count();
  address_.finish(*shown_);
  open_.erase(std::exchange(chosen_, 0));
  oldest_ = open_.empty() ? nullptr : open_.front();
}

Burst* ReadChannels::choose() {
  const auto is_ready = [](Burst& burst) { return burst.line().is_ready; };
  Burst& last = *open_[chosen_];
  psl::Random& random = sender_.random();
  std::size_t next = chosen_;
  if (parts_.chaos.has(psl::ChaosKind::Reordering) &&
      (!is_ready(last) || last.beats_left == last.event.burst.beats || random.below(4) == 0)) {
    next = choose_among_ids(open_, open_.size(), random, is_ready);
  }
  if (next == open_.size() || !is_ready(*open_[next]) || !sender_.may_send()) return nullptr;
  chosen_ = next;
  return open_[next];
}

const std::byte* ReadChannels::with_junk(const Burst& burst, const std::byte* word) {
  if (burst.is_full_width || !parts_.chaos.has(psl::ChaosKind::Transfers)) return word;
  const unsigned bus_bytes = parts_.layout.ports[port_].data_bits / 8U;
  const ByteMask lanes = burst.lanes(bus_bytes);
  sender_.random().fill(junk_);
  for (unsigned lane = 0; lane < bus_bytes; ++lane) {
    if ((lanes >> lane & 1U) != 0) junk_[lane] = word[lane];
  }
  return junk_.data();
}

std::string ReadChannels::why_waiting() const {
  if (shown_ == nullptr) return {};
  const psl::AxiBurst& burst = shown_->event.burst;
  return fmt::format("{} is low for beat {} of {}", parts_.monitor.name_of(port_, "rready"),
                     burst.beats - shown_->beats_left + 1, parts_.monitor.describe(burst));
}

}  // namespace caper::rtl::axi
