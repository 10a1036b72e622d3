#include "afu/rtl/capi/pin_adapter.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <random>

namespace caper::rtl {
namespace {

using psl::FromAfu;
using psl::ToAfu;
using Bus = std::array<std::uint32_t, 16>;

/// The members of a Verilated class.
struct Pins {
  std::uint8_t ah_cvalid, ah_ctag, ah_ctagpar, ah_compar, ah_cabt, ah_ceapar, ha_croom, ha_brvalid,
      ha_brtag, ha_brtagpar, ha_brad, ah_brlat, ah_brpar, ha_bwvalid, ha_bwtag, ha_bwtagpar,
      ha_bwad, ha_bwpar, ha_rvalid, ha_rtag, ha_rtagpar, ha_response, ha_mmval, ha_mmcfg, ha_mmrnw,
      ha_mmdw, ha_mmadpar, ha_mmdatapar, ah_mmack, ah_mmdatapar, ha_jval, ha_jcom, ha_jcompar,
      ha_jeapar, ah_jrunning, ah_jdone, ah_jcack, ah_jyield, ah_tbreq, ah_paren;
  std::uint16_t ah_com, ah_cch, ah_csize, ha_rcredits;
  std::uint32_t ha_mmad;
  std::uint64_t ah_cea, ha_mmdata, ah_mmdata, ha_jea, ah_jerror;
  Bus ah_brdata, ha_bwdata;
};

class PinAdapterTest : public testing::Test {
 protected:
  PinAdapterTest() {
    std::mt19937 random(1);
    for (std::byte& byte : line) byte = static_cast<std::byte>(random());
  }

  /// Byte k is in word 15 - k/4, at shift 8 * (3 - k%4).
  [[nodiscard]] Bus bus_of(std::size_t half) const {
    Bus bus{};
    for (std::size_t k = 0; k < 64; ++k) {
      bus[15 - k / 4] |= std::to_integer<std::uint32_t>(line[64 * half + k]) << 8 * (3 - k % 4);
    }
    return bus;
  }

  /// Odd, and the top bit covers the lowest addresses.
  [[nodiscard]] std::uint8_t parity_of(std::size_t half) const {
    unsigned bits = 0xFF;
    for (std::size_t k = 0; k < 64; ++k) {
      if (std::popcount(std::to_integer<unsigned>(line[64 * half + k])) % 2 == 1) {
        bits ^= 0x80U >> k / 8;
      }
    }
    return static_cast<std::uint8_t>(bits);
  }

  void drive(unsigned signals) {
    in.signals = signals;
    adapter.drive(pins, in);
  }

  Pins pins{};
  PinAdapter<Pins> adapter{pins, {.credits = 64}};
  psl::Line line{};
  ToAfu in;
  FromAfu out;
};

TEST_F(PinAdapterTest, ParityLagsDataAndTheIdleBusShowsTheFirstHalf) {
  in.delivered_line = &line;
  in.deliver = {.tag = 3, .half = 0};
  drive(ToAfu::kDeliver);
  EXPECT_EQ(pins.ha_bwdata, bus_of(0));
  EXPECT_EQ(pins.ha_bwtagpar, 1);
  in.deliver.half = 1;
  drive(ToAfu::kDeliver);
  EXPECT_EQ(pins.ha_bwdata, bus_of(1));
  EXPECT_EQ(pins.ha_bwad, 1);
  EXPECT_EQ(pins.ha_bwpar, parity_of(0));
  drive(0);
  EXPECT_EQ(pins.ha_bwpar, parity_of(1));
  EXPECT_EQ(pins.ha_bwdata, bus_of(0));
  EXPECT_EQ(pins.ha_bwvalid + pins.ha_bwad, 0);
  drive(0);
  EXPECT_EQ(pins.ha_bwpar, parity_of(0));
}

TEST_F(PinAdapterTest, CollectsWriteDataAndNamesEachDoublewordWithBadParity) {
  psl::Line collected{};
  in.collected_line = &collected;
  pins.ah_paren = 1;
  for (std::uint8_t half = 0; half < 2; ++half) {
    in.collect.half = half;
    pins.ah_brdata = bus_of(half);
    pins.ah_brpar = parity_of(half);
    EXPECT_EQ(adapter.collect(pins, in, out), 0U);
  }
  EXPECT_EQ(collected, line);
  for (unsigned wrong = 1; wrong < 256; ++wrong) {
    pins.ah_brpar = parity_of(1);
    for (unsigned i = 0; i < 8; ++i)
      pins.ah_brpar ^= static_cast<std::uint8_t>((wrong >> i & 1) << (7 - i));
    ASSERT_EQ(adapter.collect(pins, in, out), FromAfu::kBadDataParity);
    ASSERT_EQ(out.bad_data_parity, wrong);
  }
  pins.ah_paren = 0;
  EXPECT_EQ(adapter.collect(pins, in, out), 0U);
}

TEST_F(PinAdapterTest, CommandParityIsCheckedOnlyWhileEnabled) {
  pins.ah_cvalid = pins.ah_ctag = 1;
  EXPECT_EQ(adapter.sample(pins, out), FromAfu::kCommand);
  EXPECT_EQ(out.bad_command_parity, 0U);
  pins.ah_paren = 1;
  adapter.sample(pins, out);
  EXPECT_EQ(out.bad_command_parity, FromAfu::kOpcodeParity | FromAfu::kAddressParity);
}

TEST_F(PinAdapterTest, ChaosSpoilsWhatTheManualCallsNotValid) {
  for (const bool chaos : {false, true}) {
    adapter = {pins, {.credits = 64, .chaos = chaos ? psl::ChaosKinds::all() : psl::ChaosKinds{}}};
    EXPECT_EQ(pins.ha_croom, chaos ? 255 : 64);
    in.job = psl::JobOpcode::Start;
    drive(ToAfu::kJob);
    EXPECT_EQ(pins.ha_croom, 64);
    for (const bool read : {false, true}) {
      in.mmio = {.data = 7, .read = read};
      drive(ToAfu::kMmio);
      EXPECT_EQ(pins.ha_mmdatapar, chaos && read);
    }
  }
}

TEST_F(PinAdapterTest, APulseOfYieldIsRemembered) {
  for (const bool high : {true, false}) {
    pins.ah_jyield = high;
    EXPECT_EQ(adapter.sample(pins, out), 0U);
    EXPECT_TRUE(out.yielded);
  }
}

TEST_F(PinAdapterTest, PulsesEndAndAddressesHold) {
  in.job = psl::JobOpcode::Start;
  in.job_operand = 0x1234;
  in.mmio.offset = 0x48;
  in.request = {.tag = 7, .half = 1};
  drive(ToAfu::kJob | ToAfu::kMmio | ToAfu::kRequest | ToAfu::kResponse);
  EXPECT_EQ(pins.ha_jval + pins.ha_mmval + pins.ha_brvalid + pins.ha_rvalid + pins.ha_brad, 5);
  in.job = psl::JobOpcode::Timebase;
  in.job_operand = 99;
  drive(ToAfu::kJob);
  EXPECT_EQ(pins.ha_jea, 99U);
  drive(0);
  EXPECT_EQ(pins.ha_jval + pins.ha_mmval + pins.ha_brvalid + pins.ha_rvalid + pins.ha_brad, 0);
  EXPECT_EQ(pins.ha_jea, 0x1234U);
  EXPECT_EQ(pins.ha_mmad, 0x12U);
  EXPECT_EQ(pins.ha_brtag, 7);
}

}  // namespace
}  // namespace caper::rtl
