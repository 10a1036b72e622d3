#include "afu/rtl/axi/streams.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "afu/abi/stream.h"

namespace caper::rtl::axi {

Stream::Stream(BridgeParts& parts, unsigned port)
    : parts_(parts),
      port_(port),
      bus_bytes_((parts.layout.ports[port].data_bits + 7U) / 8),
      queue_(parts.requester.add_queue()) {}

std::size_t Stream::line_limit() const {
  constexpr std::size_t kSpareLines = 32;
  return parts_.credits + kSpareLines;
}

void Stream::write_register(std::uint32_t offset, std::uint64_t value) {
  if (offset == CAPER_STREAM_ADDRESS) next_address_ = value;
  if (offset == CAPER_STREAM_SIDEBAND) next_sideband_ = value;
  if (offset != CAPER_STREAM_SUBMIT) return;
  const psl::AxiPort& port = parts_.layout.ports[port_];
  if (buffers_.size() + results_.size() == CAPER_STREAM_DEPTH) {
    throw std::runtime_error(fmt::format("{} has been given more than {} buffers at once",
                                         port.name.view(), CAPER_STREAM_DEPTH));
  }
  const bool is_drained = port.kind == psl::AxiPort::Kind::StreamOut;
  Buffer& buffer = buffers_.emplace_back();
  buffer.event.burst = {.address = next_address_,
                        .port = static_cast<std::uint8_t>(port_),
                        .beat_bytes = static_cast<std::uint8_t>(bus_bytes_),
                        .write = is_drained,
                        .stream = true};
  buffer.size = value & CAPER_STREAM_BYTES;
  buffer.sideband = is_drained ? 0 : next_sideband_;
  buffer.ends_packet = !is_drained && (value & CAPER_STREAM_LAST) != 0;
  parts_.monitor.begin(buffer);
}

std::uint64_t Stream::read_register(std::uint32_t offset) {
  if (offset == CAPER_STREAM_SIDEBAND) return last_sideband_;
  if (offset != CAPER_STREAM_RESULT || results_.empty()) return 0;
  const Result result = results_.front();
  results_.pop_front();
  last_sideband_ = result.sideband;
  return result.flags_and_bytes;
}

void Stream::retire() {
  Buffer& buffer = buffers_.front();
  results_.push_back({CAPER_STREAM_DONE | (buffer.ends_packet ? CAPER_STREAM_LAST : 0) |
                          (buffer.event.response != AxiResponse::Okay ? CAPER_STREAM_FAULT : 0) |
                          buffer.event.bytes,
                      buffer.sideband});
  parts_.monitor.end(buffer);
  buffers_.pop_front();
  --current_;
}

void StreamFeeder::step(bool ready, bool has_ready) {
  fetch();
  if (is_valid_) {
    Buffer& buffer = buffers_.front();
    if (!ready && has_ready) {
      ++buffer.event.stalls;
      return;
    }
    is_valid_ = false;
    has_changed_ = true;
    ++buffer.event.burst.beats;
    buffer.event.bytes += shown_bytes_;
    if (buffer.event.bytes == buffer.size) retire();
    beat_.is_last = false;
    if (parts_.chaos.has(psl::ChaosKind::IdleBuses)) {
      sender_.random().fill(beat_.data);
      beat_.is_last = sender_.random().below(2) != 0;
    }
  }
  if (has_buffers()) show_next();
}

// A line for each edge is enough for the widest bus.
void StreamFeeder::fetch() {
  if (!may_fetch()) return;
  Buffer& buffer = buffers_[current_];
  const bool has_failed = buffer.event.response != AxiResponse::Okay;
  if (buffer.requested < buffer.size && !has_failed) {
    const Address first = buffer.event.burst.address + buffer.requested;
    const std::uint64_t bytes =
        std::min(buffer.size - buffer.requested, kLineBytes - psl::offset_in_line(first));
    parts_.requester.read(queue_, buffer, lines_[lines_begun_++ % kLines], first,
                          first + bytes - 1);
    buffer.requested += bytes;
  }
  if (buffer.requested == buffer.size || has_failed) ++current_;
}

void StreamFeeder::show_next() {
  Buffer& buffer = buffers_.front();
  const Address start = buffer.event.burst.address;
  const std::uint64_t fed = buffer.event.bytes;
  const std::size_t at = psl::offset_in_line(start + fed);
  if (buffer.event.response != AxiResponse::Okay) [[unlikely]] {
    // The rest of it is dropped, as the design must not get made-up data.
    if (buffer.pending != 0) return;
    if (current_ == 0) ++current_;
    if (buffer.requested > fed) lines_ended_ += (at + buffer.requested - fed - 1) / kLineBytes + 1;
    buffer.ends_packet = false;
    return retire();
  }
  const std::size_t bytes = std::min<std::uint64_t>(bus_bytes_, buffer.size - fed);
  const bool is_end = fed + bytes == buffer.size;
  if (buffer.requested < fed + bytes || (is_end && current_ == 0)) return;
  if (bytes == 0 && !buffer.ends_packet) return retire();
  const std::size_t head = std::min(bytes, kLineBytes - at);
  const LineBuffer& first = lines_[lines_ended_ % kLines];
  const LineBuffer& second = lines_[(lines_ended_ + 1) % kLines];
  if ((bytes != 0 && !first.is_ready) || (head < bytes && !second.is_ready)) return;
  if (parts_.chaos.any() && !sender_.may_send()) return;

  std::memcpy(beat_.data.data(), &first.data[at], head);
  std::memcpy(beat_.data.data() + head, second.data.data(), bytes - head);
  std::memset(beat_.data.data() + bytes, 0, bus_bytes_ - bytes);
  beat_.keep = first_bytes(static_cast<unsigned>(bytes));
  beat_.is_last = is_end && buffer.ends_packet;
  beat_.sideband = buffer.sideband;
  if (bytes != 0) lines_ended_ += (at + bytes + (is_end ? kLineBytes - 1 : 0)) / kLineBytes;
  shown_bytes_ = bytes;
  is_valid_ = has_changed_ = true;
}

bool StreamDrainer::has_room() const {
  return current_ < buffers_.size() && lines_begun_ - lines_ended_ < line_limit();
}

bool StreamDrainer::has_work() const {
  return has_rest_ ||
         (lines_ended_ != lines_begun_ && writes_[lines_ended_ % kLines].pending == 0) ||
         (current_ != 0 && buffers_.front().pending == 0) ||
         (has_room() && buffers_[current_].size == 0);
}

void StreamDrainer::step(bool valid, bool has_ready) {
  if (has_rest_) store();
  if (!has_ready) {
    if (valid && has_rest_) parts_.monitor.violate(port_, "tvalid", rules::kStreamOverrun);
    if (valid && !has_rest_) take_beat();
  } else {
    if (valid && receiver_.is_waiting()) check_stable();
    if (receiver_.sample(valid)) {
      take_beat();
    } else if (valid) {
      waiting_ = offered_;
    }
  }
  if (!valid && current_ < buffers_.size()) ++buffers_[current_].event.stalls;
  for (; lines_ended_ != lines_begun_; ++lines_ended_, owners_.pop_front()) {
    const Transfer& write = writes_[lines_ended_ % kLines];
    if (write.pending != 0) break;
    Buffer& owner = *owners_.front();
    owner.event.response = std::max(owner.event.response, write.event.response);
    --owner.pending;
  }
  while (current_ != 0 && buffers_.front().pending == 0) retire();
  if (has_room() && buffers_[current_].size == 0) ++current_;
  receiver_.allow(has_room() && !has_rest_);
}

void StreamDrainer::check_stable() {
  const char* changed = nullptr;
  if (offered_.sideband != waiting_.sideband) {
    const int bit = std::countr_zero(offered_.sideband ^ waiting_.sideband);
    changed = bit < 32 ? "tuser" : (bit < 48 ? "tdest" : "tid");
  }
  if (offered_.is_last != waiting_.is_last) changed = "tlast";
  if (differ_in(offered_.keep, offered_.data, waiting_.data, bus_bytes_)) changed = "tdata";
  if (offered_.keep != waiting_.keep) changed = "tkeep";
  if (changed != nullptr) parts_.monitor.violate(port_, changed, rules::kUnstable);
}

void StreamDrainer::take_beat() {
  rest_ = offered_;
  rest_first_ = 0;
  rest_end_ = bus_bytes_;
  if (rest_.keep != first_bytes(bus_bytes_)) {
    rest_end_ = 0;
    for (unsigned lane = 0; lane < bus_bytes_; ++lane) {
      if ((rest_.keep >> lane & 1U) != 0) rest_.data[rest_end_++] = rest_.data[lane];
    }
  }
  has_rest_ = true;
  if (current_ < buffers_.size()) ++buffers_[current_].event.burst.beats;
  store();
}

void StreamDrainer::store() {
  while (has_rest_ && has_room()) {
    Buffer& buffer = buffers_[current_];
    LineBuffer& line = lines_[lines_begun_ % kLines];
    std::uint64_t& filled = buffer.event.bytes;
    const std::size_t at = psl::offset_in_line(buffer.event.burst.address + filled);
    const std::size_t bytes =
        std::min({rest_end_ - rest_first_, kLineBytes - at, buffer.size - filled});
    std::memcpy(&line.data[at], rest_.data.data() + rest_first_, bytes);
    line.written |= first_bytes(static_cast<unsigned>(bytes)) << at;
    rest_first_ += bytes;
    filled += bytes;
    has_rest_ = rest_first_ != rest_end_;
    buffer.sideband = rest_.sideband;
    buffer.ends_packet = rest_.is_last && !has_rest_;
    const bool is_end = buffer.ends_packet || filled == buffer.size;
    if (line.written != 0 && (is_end || at + bytes == kLineBytes)) send_line(buffer);
    current_ += is_end;
  }
}

void StreamDrainer::send_line(Buffer& buffer) {
  Transfer& write = writes_[lines_begun_ % kLines];
  // After a fault, the rest of the buffer is dropped.
  write.event = {.burst = buffer.event.burst, .response = buffer.event.response};
  parts_.requester.write(queue_, write, lines_[lines_begun_++ % kLines],
                         psl::line_of(buffer.event.burst.address + buffer.event.bytes - 1));
  owners_.push_back(&buffer);
  ++buffer.pending;
}

}  // namespace caper::rtl::axi
