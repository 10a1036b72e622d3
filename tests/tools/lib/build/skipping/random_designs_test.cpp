#include "host/runtime/module_loader.hpp"
#include "tests/support/soak.hpp"
#include "tests/tools/lib/build/rtl_workspace.hpp"
#include "tests/tools/lib/build/skipping/random_design.hpp"

namespace caper::tool::test {
namespace {

using psl::Cycle;

/// Drives a module's pins, and keeps all that can be seen of it.
class Driver {
 public:
  using State = std::vector<std::byte>;

  Driver(const psl::Module& module, bool skips)
      : afu_(module.create({.credits = 64, .seed = 1, .skips = skips})) {
    // The first write makes Verilator's queue of delayed writes allocate.
    access(8, 0, false);
    for (int i = 0; i < 2; ++i) advance({}, 1);
    keep_state();
  }

  void access(std::uint32_t offset, std::uint64_t data, bool read) {
    psl::ToAfu in;
    in.signals = psl::ToAfu::kMmio;
    in.mmio = {data, offset, read};
    advance(in, 1);
  }

  /// In slices of any length, as a card's thread runs it.
  void wait(Cycle cycles, psl::Random& random) {
    const Cycle longest = Cycle{1} << random.below(16);
    for (const Cycle end = now + cycles; now < end;)
      advance({}, std::min(end - now, 1 + random.below(longest)));
    keep_state();
  }

  Cycle now = 0;
  psl::FromAfu out;
  std::vector<std::tuple<Cycle, unsigned, std::uint64_t>> signals;
  std::vector<State> states;

 private:
  void advance(const psl::ToAfu& in, Cycle limit) {
    now += afu_->advance(in, out, limit);
    const bool answers = (out.signals & psl::FromAfu::kMmioAck) != 0;
    if (out.signals != 0) signals.emplace_back(now, out.signals, answers ? out.mmio_data : 0);
  }
  void keep_state() { states.emplace_back(afu_->state().begin(), afu_->state().end()); }

  std::unique_ptr<psl::AfuPort> afu_;
};

Driver exercise(const psl::Module& module, bool skips, std::uint64_t seed) {
  Driver driver(module, skips);
  psl::Random random(seed);
  for (unsigned round = 0; round < 10; ++round) {
    // A few neighbours, as those use each other.
    const std::uint64_t first = random.below(RandomDesign::kUnits);
    driver.access(0, (1 + random.below(31)) << first, false);
    if (random.below(2) == 0) driver.access(8, random.next(), false);
    if (random.below(2) == 0)
      driver.access(static_cast<std::uint32_t>(4 * (first + random.below(4))), 0, true);
    driver.wait(1 + random.below(Cycle{16} << random.below(10)), random);
  }
  return driver;
}

/// Pointers differ between two models, but never change.
std::string first_difference(const Driver& one, const Driver& other) {
  for (std::size_t i = 1; i < one.states.size(); ++i) {
    for (std::size_t at = 0; one.states[i] != other.states[i] && at < one.states[i].size(); ++at) {
      const std::byte mine = one.states[i][at];
      const std::byte theirs = other.states[i][at];
      if (mine != theirs && (mine != one.states[0][at] || theirs != other.states[0][at]))
        return fmt::format("byte {} after wait {}", at, i);
    }
  }
  return "";
}

void expect_same_with_skipping(const psl::Module& module) {
  Cycle cycles = 0;
  Cycle skipped = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Driver plain = exercise(module, false, seed);
    const Driver quick = exercise(module, true, seed);
    ASSERT_EQ(plain.out.skipped, 0U);
    ASSERT_TRUE(plain.signals == quick.signals) << seed;
    ASSERT_EQ(first_difference(plain, quick), "") << seed;
    cycles += quick.now;
    skipped += quick.out.skipped;
  }
  EXPECT_GT(skipped, cycles / 5);
}

void expect_to_skip_each_kind(const psl::Module& module) {
  constexpr Cycle kCycles = 50'000;
  for (unsigned unit = 0; unit < RandomDesign::kFirstDependent; ++unit) {
    Driver driver(module, true);
    psl::Random random(unit);
    driver.access(8, 0x6DB6'DB6D'B6DB'6DB6, false);
    driver.access(0, std::uint64_t{1} << unit, false);
    driver.access(4 * unit, 0, true);
    for (unsigned i = 0; i < 10; ++i) driver.wait(kCycles / 10, random);
    const RandomDesign::Kind& kind = RandomDesign::kKinds[unit];
    EXPECT_TRUE(kind.skips ? driver.out.skipped > kCycles / 2 : driver.out.skipped == 0)
        << kind.name << ": " << driver.out.skipped;
  }
}

using RandomDesigns = RtlWorkspace;

TEST_F(RandomDesigns, AreTheSameInEveryByteWithSkipping) {
  for (std::uint64_t seed = 0; seed < caper::test::soak_or(24, 2); ++seed) {
    SCOPED_TRACE(seed);
    const std::string module = fmt::format("./{}.afu", seed);
    write("top.sv", RandomDesign(seed).text());
    const Result built = shell(kEachVerilator[seed % 2] + "caper build -q top.sv -o " + module);
    ASSERT_EQ(built.status, 0) << built.errors;
    expect_to_skip_each_kind(runtime::load_module(module));
    expect_same_with_skipping(runtime::load_module(module));
  }
}

}  // namespace
}  // namespace caper::tool::test
