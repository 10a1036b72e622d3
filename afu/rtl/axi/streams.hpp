// AXI4-Stream ports, which the program feeds and drains through the registers of afu/abi/stream.h.
#pragma once

#include <deque>

#include "afu/rtl/axi/handshake.hpp"

namespace caper::rtl::axi {

class Stream : public Channels {
 public:
  /// `offset` counts from the stream's first register.
  void write_register(std::uint32_t offset, std::uint64_t value);
  std::uint64_t read_register(std::uint32_t offset);
  [[nodiscard]] bool has_buffers() const { return !buffers_.empty(); }

 protected:
  static constexpr std::size_t kLines = 512;

  struct Buffer : Transfer {
    std::uint64_t size = 0;
    std::uint64_t requested = 0;  ///< The bytes for which there are commands, if it is fed.
    std::uint64_t sideband = 0;
    bool ends_packet = false;
  };

  struct Beat {
    psl::Line data{};
    ByteMask keep = 0;
    std::uint64_t sideband = 0;
    bool is_last = false;
  };

  Stream(BridgeParts& parts, unsigned port);

  /// Reports the oldest buffer, and keeps its result.
  void retire();
  [[nodiscard]] std::size_t line_limit() const;

  BridgeParts& parts_;
  unsigned port_;
  unsigned bus_bytes_;
  unsigned queue_;
  std::deque<Buffer> buffers_;
  std::size_t current_ = 0;  ///< The first of them that needs more commands.
  /// A ring, with the counts of the lines that have entered and left it.
  std::vector<LineBuffer> lines_ = std::vector<LineBuffer>(kLines);
  std::uint64_t lines_begun_ = 0;
  std::uint64_t lines_ended_ = 0;

 private:
  struct Result {
    std::uint64_t flags_and_bytes;
    std::uint64_t sideband;
  };

  Address next_address_ = 0;
  std::uint64_t next_sideband_ = 0;
  std::uint64_t last_sideband_ = 0;
  Fifo<Result> results_;
};

/// A stream into the design.
class StreamFeeder final : public Stream {
 public:
  StreamFeeder(BridgeParts& parts, unsigned port) : Stream(parts, port), sender_(parts) {}

  template <typename Port>
  [[gnu::always_inline]] void sample(const auto& pins) {
    if (has_buffers()) step(Port::tready.get(pins) != 0, Port::tready.kExists);
  }

  template <typename Port>
  [[gnu::always_inline]] void drive(auto& pins) {
    if (!std::exchange(has_changed_, false)) return;
    Port::tvalid.set(pins, is_valid_);
    Port::tdata.set_bytes(pins, beat_.data.data());
    Port::tkeep.set_mask(pins, beat_.keep);
    Port::tstrb.set_mask(pins, beat_.keep);
    Port::tlast.set(pins, beat_.is_last);
    Port::tuser.set(pins, beat_.sideband & 0xFFFF'FFFF);
    Port::tdest.set(pins, beat_.sideband >> 32 & 0xFFFF);
    Port::tid.set(pins, beat_.sideband >> 48);
  }

  template <typename Port>
  [[nodiscard]] bool is_idle(const auto& pins) const {
    return !has_changed_ && (!has_buffers() || (!may_fetch() && is_valid_ && Port::tready.kExists &&
                                                Port::tready.get(pins) == 0));
  }
  void skip(Cycle edges) {
    if (has_buffers()) buffers_.front().event.stalls += edges;
  }

 private:
  [[nodiscard]] bool may_fetch() const {
    return current_ != buffers_.size() && lines_begun_ - lines_ended_ < line_limit();
  }
  void step(bool ready, bool has_ready);
  void fetch();
  void show_next();

  bool is_valid_ = false;
  bool has_changed_ = false;
  std::uint64_t shown_bytes_ = 0;
  Beat beat_;
  Sender sender_;
};

/// A stream out of the design.
class StreamDrainer final : public Stream {
 public:
  StreamDrainer(BridgeParts& parts, unsigned port)
      : Stream(parts, port), receiver_(parts, port, "tvalid", "tready") {}

  template <typename Port>
  [[gnu::always_inline]] void sample(const auto& pins) {
    if (Port::tvalid.get(pins) != 0) {
      Port::tdata.get_bytes(pins, offered_.data.data());
      offered_.keep =
          (Port::tkeep.kExists ? Port::tkeep.get_mask(pins) : Port::tstrb.get_mask(pins)) &
          first_bytes(Port::kBytes);
      offered_.is_last = Port::tlast.get(pins) != 0;
      offered_.sideband = (Port::tuser.get(pins) & 0xFFFF'FFFF) |
                          (Port::tdest.get(pins) & 0xFFFF) << 32 | Port::tid.get(pins) << 48;
      step(true, Port::tready.kExists);
    } else if (has_buffers() || receiver_.is_waiting()) {
      step(false, Port::tready.kExists);
    }
  }

  template <typename Port>
  [[gnu::always_inline]] void drive(auto& pins) {
    Port::tready.set(pins, receiver_.ready());
  }

  template <typename Port>
  [[nodiscard]] bool is_idle(const auto& pins) const {
    return Port::tvalid.get(pins) == 0 && !receiver_.is_waiting() && !has_work();
  }
  void skip(Cycle edges) {
    if (current_ < buffers_.size()) buffers_[current_].event.stalls += edges;
  }

  void note_host_write() override { receiver_.restart(); }

 private:
  /// That needs no beat.
  [[nodiscard]] bool has_work() const;
  void step(bool valid, bool has_ready);
  void check_stable();
  void take_beat();
  void store();
  void send_line(Buffer& buffer);
  [[nodiscard]] bool has_room() const;

  Receiver receiver_;
  Beat offered_;
  Beat waiting_;
  /// What no buffer has taken yet of the last beat, without its null bytes.
  Beat rest_;
  std::size_t rest_first_ = 0;
  std::size_t rest_end_ = 0;
  bool has_rest_ = false;
  /// For each line in the ring, its own count of commands, and its buffer.
  std::vector<Transfer> writes_ = std::vector<Transfer>(kLines);
  Fifo<Buffer*> owners_;
};

}  // namespace caper::rtl::axi
