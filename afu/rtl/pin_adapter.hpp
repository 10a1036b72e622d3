// Drives and samples the CAPI pins of a Verilated class. Between transactions the buses show what
// IBM's simulator shows, because existing AFUs rely on that.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "psl/port.hpp"

namespace caper::rtl {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint8_t odd_parity(std::uint64_t value) {
  return static_cast<std::uint8_t>(__builtin_parityll(value) ^ 1);
}

/// Half a line as Verilator holds it: reversed, since the lowest address is the top byte.
struct BusHalf {
  static constexpr std::size_t kWords = psl::kHalfLineBytes / 8;
  std::array<std::uint64_t, kWords> words{};

  static BusHalf from_memory(const std::byte* bytes) {
    BusHalf half;
    for (std::size_t i = 0; i < kWords; ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes + 8 * i, 8);
      half.words[kWords - 1 - i] = __builtin_bswap64(word);
    }
    return half;
  }

  void to_memory(std::byte* bytes) const {
    for (std::size_t i = 0; i < kWords; ++i) {
      const std::uint64_t word = __builtin_bswap64(words[kWords - 1 - i]);
      std::memcpy(bytes + 8 * i, &word, 8);
    }
  }

  [[nodiscard]] std::uint8_t parity() const {
    unsigned bits = 0;
    for (std::size_t i = 0; i < kWords; ++i) bits |= unsigned{odd_parity(words[i])} << i;
    return static_cast<std::uint8_t>(bits);
  }
};

template <typename Top>
class PinAdapter {
 public:
  PinAdapter(Top& top, unsigned credits) : top_(top) {
    top.ha_croom = static_cast<std::uint8_t>(credits);
    top.ha_jcompar = top.ha_jeapar = top.ha_mmadpar = top.ha_mmdatapar = 1;
    top.ha_brtagpar = top.ha_bwtagpar = top.ha_rtagpar = 1;
    top.ha_bwpar = bus_parity_;
  }

  /// Sets the inputs of a cycle.
  void drive(const psl::ToAfu& in) {
    using psl::ToAfu;
    const unsigned signals = in.signals;
    if ((signals | driven_) == 0) return;
    const unsigned ending = driven_ & ~signals;
    driven_ = signals;
    // Parity follows its data by a cycle.
    top_.ha_bwpar = bus_parity_;

    if ((signals & ToAfu::kDeliver) != 0) deliver(in);
    if ((ending & ToAfu::kDeliver) != 0) end_delivery();
    top_.ha_brvalid = (signals & ToAfu::kRequest) != 0;
    top_.ha_brad = 0;
    if (top_.ha_brvalid) {
      top_.ha_brtag = in.request.tag;
      top_.ha_brtagpar = odd_parity(in.request.tag);
      top_.ha_brad = in.request.half;
    }
    top_.ha_rvalid = (signals & ToAfu::kResponse) != 0;
    if (top_.ha_rvalid) {
      top_.ha_rtag = in.response_tag;
      top_.ha_rtagpar = odd_parity(in.response_tag);
      top_.ha_response = static_cast<std::uint8_t>(in.response);
      top_.ha_rcredits = 1;
    }
    if (((signals | ending) & (ToAfu::kJob | ToAfu::kMmio)) != 0) [[unlikely]] {
      drive_job(in);
      drive_mmio(in);
    }
  }

  /// Takes the write data that is due in this cycle. Returns the signal to raise, if any.
  unsigned collect(const psl::ToAfu& in, psl::FromAfu& out) const {
    BusHalf half;
    std::memcpy(half.words.data(), top_.ah_brdata.data(), psl::kHalfLineBytes);
    half.to_memory(in.collected_line->data() + in.collect.half * psl::kHalfLineBytes);
    const unsigned wrong = top_.ah_paren ? half.parity() ^ top_.ah_brpar : 0;
    if (wrong == 0) [[likely]] {
      return 0;
    }
    out.bad_data_parity = 0;
    for (unsigned i = 0; i < 8; ++i) out.bad_data_parity |= ((wrong >> (7 - i)) & 1U) << i;
    return psl::FromAfu::kBadDataParity;
  }

  /// Reads the outputs that the coming clock edge would sample. Returns their signals.
  unsigned sample(psl::FromAfu& out) const {
    unsigned signals = 0;
    if (top_.ah_cvalid) {
      signals = psl::FromAfu::kCommand;
      sample_command(out);
    }
    if ((top_.ah_mmack | top_.ah_jdone | top_.ah_tbreq | (top_.ah_jrunning ^ out.running)) != 0)
        [[unlikely]] {
      signals |= sample_control(out);
    }
    return signals;
  }

 private:
  // Keeps drive() at work for the cycle in which ha_bwpar catches up with an idle bus.
  static constexpr unsigned kParityPending = 1U << 31;

  void show(const BusHalf& half, std::uint8_t parity) {
    std::memcpy(top_.ha_bwdata.data(), half.words.data(), psl::kHalfLineBytes);
    bus_parity_ = parity;
  }

  void deliver(const psl::ToAfu& in) {
    top_.ha_bwvalid = 1;
    top_.ha_bwtag = in.deliver.tag;
    top_.ha_bwtagpar = odd_parity(in.deliver.tag);
    top_.ha_bwad = in.deliver.half;
    const BusHalf half =
        BusHalf::from_memory(in.delivered_line->data() + in.deliver.half * psl::kHalfLineBytes);
    show(half, half.parity());
    if (in.deliver.half == 0) {
      resting_data_ = half;
      resting_parity_ = bus_parity_;
    }
  }

  void end_delivery() {
    top_.ha_bwvalid = top_.ha_bwtag = top_.ha_bwad = 0;
    top_.ha_bwtagpar = 1;
    show(resting_data_, resting_parity_);
    driven_ |= kParityPending;
  }

  void drive_job(const psl::ToAfu& in) {
    top_.ha_jval = (in.signals & psl::ToAfu::kJob) != 0;
    if (top_.ha_jval) {
      top_.ha_jcom = static_cast<std::uint8_t>(in.job);
      top_.ha_jcompar = odd_parity(top_.ha_jcom);
      // ha_jea goes back to the WED after a timebase, since AFUs read it all through a job.
      if (in.job != psl::JobOpcode::Timebase) resting_operand_ = in.job_operand;
    }
    top_.ha_jea = top_.ha_jval ? in.job_operand : resting_operand_;
    top_.ha_jeapar = odd_parity(top_.ha_jea);
  }

  void drive_mmio(const psl::ToAfu& in) {
    top_.ha_mmval = (in.signals & psl::ToAfu::kMmio) != 0;
    if (!top_.ha_mmval) return;
    top_.ha_mmcfg = in.mmio.descriptor;
    top_.ha_mmrnw = in.mmio.read;
    top_.ha_mmdw = in.mmio.doubleword;
    top_.ha_mmad = in.mmio.offset / 4;
    top_.ha_mmadpar = odd_parity(top_.ha_mmad);
    top_.ha_mmdata = in.mmio.data;
    top_.ha_mmdatapar = odd_parity(in.mmio.data);
  }

  void sample_command(psl::FromAfu& out) const {
    using psl::FromAfu;
    out.command = {.address = top_.ah_cea,
                   .opcode = static_cast<psl::Opcode>(top_.ah_com),
                   .size = top_.ah_csize,
                   .context = top_.ah_cch,
                   .tag = top_.ah_ctag,
                   .ordering = static_cast<psl::Ordering>(top_.ah_cabt)};
    out.read_latency = top_.ah_brlat;
    unsigned bad = 0;
    if (top_.ah_paren) {
      if (top_.ah_ctagpar != odd_parity(top_.ah_ctag)) bad |= FromAfu::kTagParity;
      if (top_.ah_compar != odd_parity(top_.ah_com)) bad |= FromAfu::kOpcodeParity;
      if (top_.ah_ceapar != odd_parity(top_.ah_cea)) bad |= FromAfu::kAddressParity;
    }
    out.bad_command_parity = bad;
  }

  unsigned sample_control(psl::FromAfu& out) const {
    using psl::FromAfu;
    unsigned signals = 0;
    if (top_.ah_mmack) {
      signals |= FromAfu::kMmioAck;
      out.mmio_data = top_.ah_mmdata;
      out.bad_mmio_parity = top_.ah_paren && top_.ah_mmdatapar != odd_parity(top_.ah_mmdata);
    }
    if (top_.ah_jdone) {
      signals |= FromAfu::kJobDone;
      out.job_error = top_.ah_jerror;
    }
    if (top_.ah_tbreq) signals |= FromAfu::kTimebaseRequest;
    if (out.running != (top_.ah_jrunning != 0)) {
      signals |= FromAfu::kRunningChanged;
      out.running = !out.running;
    }
    return signals;
  }

  Top& top_;
  unsigned driven_ = 0;
  std::uint8_t bus_parity_ = BusHalf{}.parity();
  std::uint8_t resting_parity_ = BusHalf{}.parity();
  std::uint64_t resting_operand_ = 0;
  BusHalf resting_data_;
};

}  // namespace caper::rtl
