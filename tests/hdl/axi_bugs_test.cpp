// Chaos and the checker must catch each bug that is seeded in tests/afus/axi_bugs_afu.sv.
#include <numeric>

#include "tests/hdl/rig.hpp"

namespace caper::test {
namespace {

/// All that went wrong in one copy, as text.
std::string copy_with_axi_bug(std::size_t bug, const psl::Parameters& parameters,
                              std::size_t offset = 0) {
  constexpr std::size_t kWords = 512;
  alignas(4096) std::array<std::uint32_t, 4 * kWords> source;
  alignas(128) std::array<std::uint32_t, kWords> target{};
  std::iota(source.begin(), source.end(), 1U);
  Rig rig(TEST_AFUS "/axi-bugs.afu", parameters, 0, "+bug=" + std::to_string(bug) + "\n");
  rig.access({.data = address_of(&source[offset]), .offset = 0, .read = false});
  rig.access({.data = address_of(target.data()), .offset = 8, .read = false});
  rig.access({.offset = 0, .doubleword = false});
  rig.access({.data = kWords / 32, .offset = 16, .read = false, .doubleword = false});
  const psl::test::Reports& reports = rig.reports;
  rig.run_until(
      [&] {
        return !reports.interrupts.empty() || !reports.violations.empty() ||
               !reports.faults.empty() || !reports.warnings.empty();
      },
      500'000);
  std::string found = reports.halt;
  for (const std::string& text : reports.violations) found += text + '\n';
  for (const std::string& text : reports.warnings) found += text + '\n';
  return std::equal(target.begin(), target.end(), &source[offset]) ? found : found + "wrong data";
}

psl::Parameters with_short_limit(psl::Parameters parameters) {
  parameters.handshake_limit = 100'000;
  return parameters;
}

TEST(AxiBugs, TheEngineWithoutOnePassesChaos) {
  EXPECT_EQ(copy_with_axi_bug(0, {}), "");
  for (std::uint64_t seed = 1; seed <= 50; ++seed) EXPECT_EQ(copy_with_axi_bug(0, chaos(seed)), "");
}

TEST(AxiBugs, EachIsCaughtByMostSeedsAndNamed) {
  // In the order of the design's bug_t.
  const std::array kFindings{"m_arvalid fell before its handshake",
                             "m_araddr changed while",
                             "m_wdata changed while",
                             "m_arvalid must not wait .* while m_arready",
                             "m_wvalid must not wait .* while m_awready",
                             "m_awvalid must not wait .* while m_wready",
                             "m_wvalid must not wait .* while m_wready",
                             "m_wlast is high before .*beat 31 of",
                             "m_wlast is low on .*last-missing",
                             "m_wvalid is low for beat 32 of .*stuck",
                             "m_arsize .*size-too-wide",
                             "m_arburst .*bad-burst-type",
                             "m_arlen .*wrap-length",
                             "m_arlen .*fixed-length",
                             "m_wstrb .*bad-strobes",
                             "m_arcache .*bad-cache",
                             "m_arlock .*bad-exclusive",
                             "^wrong data",
                             "wrong data",
                             "irq rose .*interrupt-before-response.*wrong data",
                             "m_bready is low for .*stuck",
                             "m_arvalid is high during reset",
                             "s_bvalid .*stray-response",
                             "s_rvalid fell before",
                             "s_rdata changed while",
                             "s_bvalid must not wait .* while s_bready",
                             "wrong data",
                             "wrong data"};
  constexpr int kSeeds = 6;
  for (std::size_t bug = 1; bug <= kFindings.size(); ++bug) {
    int caught = 0;
    std::string found;
    for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
      found = copy_with_axi_bug(bug, with_short_limit(chaos(seed)));
      caught += testing::Matches(testing::ContainsRegex(kFindings[bug - 1]))(found);
    }
    EXPECT_GT(2 * caught, kSeeds) << "bug " << bug << ": " << found;
  }
}

TEST(AxiBugs, ABurstAcrossFourKibIsNamedWithoutChaos) {
  EXPECT_THAT(copy_with_axi_bug(0, {}, 1020),
              testing::ContainsRegex("protocol violation at cycle [0-9]+: m_araddr .*4 KiB .*m's "
                                     "read burst of 16 x 4 bytes at 0x.*ff0, ID 0.*crosses-4k"));
}

}  // namespace
}  // namespace caper::test
