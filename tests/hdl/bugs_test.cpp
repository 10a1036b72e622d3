// Each AFU of tests/afus/buggy_afu.sv has one classic bug, and must be caught.
#include <numeric>

#include "tests/hdl/rig.hpp"
#include "tests/support/soak.hpp"

namespace caper::test {
namespace {

struct Bug {
  const char* name;
  /// What the default run shows. Null if it passes, and only chaos finds the bug.
  const char* symptom = nullptr;
};

constexpr auto kBugs = std::to_array<Bug>({
    {"NoBug"},
    {"CountsBeats"},
    {"LatchesWithoutValid"},
    {"UninitialisedAddress"},
    {"AssumesResponseOrder"},
    {"IgnoresPaged"},
    {"NeverRestarts"},
    {"StatusBeforeData"},
    {"KeepsFirstDelivery"},
    {"DoesNotLatchWed"},
    {"FreesWriteDataEarly"},
    {"LoadsWriteDataLate"},
    {"DoesNotLatchReadTag"},
    {"AssumesOneCreditEach"},
    {"IgnoresCredits", "[no-credit]"},
    {"ReusesTag", "[tag-reused]"},
    {"AcknowledgesTwice", "[stray-acknowledge]"},
    {"MisstatesReadLatency", "never finished"},
    {"MisalignsStatus", "[misaligned]"},
});

/// What a user would see go wrong, or nothing.
std::string symptom_of(std::size_t bug, const psl::Parameters& parameters) {
  struct alignas(128) {
    const void* from = source.data();
    void* to = destination.data();
    alignas(64) std::uint8_t done = 0;
    alignas(128) std::array<std::uint32_t, 512> source{};
    std::array<std::uint32_t, 512> destination{};
  } job;
  std::iota(job.source.begin(), job.source.end(), 1);

  Rig rig(TEST_AFUS "/buggy.afu", parameters, address_of(&job) + bug);
  rig.access({});
  const bool finished = rig.run_until([&] { return job.done == 1; }, 60'000);
  if (!rig.reports.violations.empty()) return rig.reports.violations[0];
  if (!rig.reports.halt.empty()) return rig.reports.halt;
  if (!rig.reports.faults.empty()) return "address fault";
  if (!finished) return "never finished";
  return job.destination == job.source ? "" : "wrong data";
}

constexpr unsigned kCredits = 8;

TEST(Bugs, WithoutABugTheAfuPassesEverySeed) {
  EXPECT_EQ(symptom_of(0, {.credits = kCredits}), "");
  for (unsigned seed = 0; seed < soak_or(1000, 36); ++seed) {
    ASSERT_EQ(symptom_of(0, chaos(seed, kCredits)), "") << "seed " << seed;
  }
}

TEST(Bugs, SomeShowInAnyRunAndTheRestUnderMostSeedsOfChaos) {
  const unsigned seeds = soak_or(1000, 24);
  for (std::size_t bug = 1; bug < kBugs.size(); ++bug) {
    SCOPED_TRACE(kBugs[bug].name);
    const std::string by_default = symptom_of(bug, {.credits = kCredits});
    if (kBugs[bug].symptom != nullptr) {
      EXPECT_THAT(by_default, testing::HasSubstr(kBugs[bug].symptom));
      continue;
    }
    EXPECT_EQ(by_default, "");
    unsigned caught = 0;
    for (unsigned seed = 0; seed < seeds; ++seed) {
      caught += !symptom_of(bug, chaos(seed, kCredits)).empty();
    }
    EXPECT_GT(caught, seeds / 2);
    std::printf("%-22s caught by %u of %u seeds\n", kBugs[bug].name, caught, seeds);
  }
}

}  // namespace
}  // namespace caper::test
