#include "tests/afu/rtl/axi/bench.hpp"

namespace caper::rtl::axi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// 256 bytes behind each of the two slaves. APB has a wait state, and an error at its last word.
struct Slaves {
  void operator()(Pins& pins) {
    serve_axi(pins.ports[kSlave]);
    PortPins& p = pins.ports[kApb];
    if ((p.penable & p.pready & p.pwrite) != 0) std::memcpy(&apb[p.paddr], &p.pwdata, 2);
    p.pready = p.psel & p.penable & ~p.pready;
    p.pslverr = p.paddr == 0xFE;
    std::memcpy(&p.prdata, &apb[p.paddr], 2);
  }

  void serve_axi(PortPins& s) {
    s.bvalid &= ~s.bready;
    s.rvalid &= ~s.rready;
    if (s.awready != 0) {
      for (unsigned lane = 0; lane < 16; ++lane) {
        if ((s.wstrb >> lane & 1U) != 0) axi[(s.awaddr & 0xF0) + lane] = s.wdata[lane];
      }
      std::tie(s.bvalid, s.bid) = std::tuple(1, s.awid);
    }
    if (s.arready != 0) {
      std::memcpy(s.rdata.data(), &axi[s.araddr & 0xF0], 16);
      std::tie(s.rvalid, s.rlast, s.rid) = std::tuple(1, 1, s.arid);
    }
    s.awready = s.wready = s.awvalid & s.wvalid & ~s.awready;
    s.arready = s.arvalid & ~s.arready;
  }

  std::array<std::byte, 256> axi{}, apb{};
};

TEST(AxiRegisters, AnAccessReachesItsBytesOfASlaveOfAnyWidth) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Bench bench(chaos(seed, seed % 2 == 0 ? 250 : 77));
    Slaves slaves;
    logic = std::ref(slaves);
    for (const std::uint32_t base : {0U, kApbOffset}) {
      bench.write(base + 0x1C, 0x0807'0605'0403'0201);
      bench.write(base + 0x24, 0x0C0B'0A09, false);
      EXPECT_EQ(bench.access({.offset = base + 0x20}), 0x0C0B'0A09'0807'0605U);
      EXPECT_EQ(bench.access({.offset = base + 0x1C, .doubleword = false}), 0x0403'0201U);
      EXPECT_EQ(bench.access({.offset = base + 0x18}), 0x0403'0201'0000'0000U);
    }
    EXPECT_EQ(slaves.axi[0x1D], std::byte{2});
    EXPECT_EQ(slaves.apb[0x80 + 0x1D], std::byte{2});
    EXPECT_THAT(bench.reports.violations, testing::IsEmpty());
  }
}

TEST(AxiRegisters, AnErrorOrAnOffsetBeyondTheSlaveIsReported) {
  Bench bench;
  Slaves slaves;
  logic = std::ref(slaves);
  bench.write(0x100, 5);
  EXPECT_EQ(bench.access({.offset = 0}), 0U);
  bench.access({.offset = kApbOffset + 0x7C, .doubleword = false});
  EXPECT_THAT(bench.reports.warnings,
              ElementsAre(HasSubstr("write at offset 0x100 is dropped: s has only 8 address bits"),
                          HasSubstr("apb has answered the read of address 0xfe with PSLVERR")));
}

TEST(AxiRegisters, ASlaveThatNeverAnswersIsNamed) {
  Bench bench({.handshake_limit = 1000});
  bench.access({.offset = 8});
  EXPECT_THAT(bench.reports.halt, HasSubstr("s's arready is low for the read of address 0x8"));
}

TEST(AxiPins, AFieldOfAPackedStructLeavesItsNeighboursAlone) {
  std::array<std::uint32_t, 5> words;
  words.fill(~0U);
  constexpr auto kField = pin<29, 77, false>([](auto& of) -> auto& { return of; });
  const std::array<std::byte, 10> given{std::byte{1}, {}, {}, {}, {},
                                        {},           {}, {}, {}, std::byte{0x10}};
  kField.set_bytes(words, given.data());
  EXPECT_THAT(words, ElementsAre(0x3FFF'FFFF, 0, 0, 0xFFFF'FE00, ~0U));
  std::array<std::byte, 10> taken{};
  kField.get_bytes(words, taken.data());
  EXPECT_EQ(taken, given);
}

TEST(AxiPins, AnAddressOfWordsLeavesOutItsLowestBits) {
  std::uint16_t paddr = 0;
  constexpr WordAddress kAddress{pin<0, 10>([](auto& of) -> auto& { return of; }), 2};
  kAddress.set(paddr, 0xABC);
  EXPECT_EQ(paddr, 0xABC >> 2);
  EXPECT_EQ(kAddress.get(paddr), 0xABCU);
}

}  // namespace
}  // namespace caper::rtl::axi::test
