// The cells' credit counting and recovery from PAGED, which the PSL model doesn't provoke by
// itself.
#include <memory>
#include <numeric>
#include <random>

#include "host/cards.hpp"
#include "psl/psl.hpp"
#include "psl_model/bench.hpp"
#include "runtime/module_loader.hpp"
#include "runtime/own_memory.hpp"

namespace caper::test {
namespace {

/// Turns a DONE into PAGED now and then, and every later one into FLUSHED until a restart.
/// What such a read delivers is junk.
class Pager final : public psl::AfuPort {
 public:
  Pager(psl::AfuPort& afu, unsigned seed) : afu_(afu), random_(seed) {}

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle limit) noexcept override {
    static constexpr psl::Line kJunk{};
    psl::ToAfu changed = in;
    if (verdicts_[in.deliver.tag] != psl::Response::Done) changed.delivered_line = &kJunk;
    if (in.response == psl::Response::Done) changed.response = verdicts_[in.response_tag];
    const psl::Cycle ran = afu_.advance(changed, out, limit);
    if ((out.signals & psl::FromAfu::kCommand) != 0)
      verdicts_[out.command.tag] = judge(out.command);
    return ran;
  }
  [[nodiscard]] const char* halt_reason() const noexcept override { return afu_.halt_reason(); }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override { return {}; }

  unsigned restarts = 0;

 private:
  psl::Response judge(const psl::Command& command) {
    if (command.opcode == psl::Opcode::Restart) {
      ++restarts;
      flushing_ = false;
      return psl::Response::Done;
    }
    if (flushing_) return psl::Response::Flushed;
    flushing_ = random_() % 16 == 0;
    return flushing_ ? psl::Response::Paged : psl::Response::Done;
  }

  psl::AfuPort& afu_;
  std::mt19937 random_;
  std::array<psl::Response, psl::kTagCount> verdicts_{};
  bool flushing_ = false;
};

TEST(Recovery, ACopyIsRightThroughPagedResponsesWithAnyNumberOfCredits) {
  const psl::Module& module = runtime::load_module(BUILTIN_AFUS "/memcopy-rtl.afu");
  for (const unsigned credits : {1U, 3U, 64U}) {
    SCOPED_TRACE(credits);
    std::vector<std::uint16_t> source(10'001);
    std::iota(source.begin(), source.end(), 1);
    std::vector<std::uint16_t> destination(source.size());
    caper_memcopy_job job = copy_job(destination.data(), source.data(), 2 * source.size());

    const std::unique_ptr<psl::AfuPort> afu(module.create({.credits = credits}));
    Pager pager(*afu, credits);
    psl::test::Reports reports;
    psl::Statistics statistics;
    psl::Psl psl({.credits = credits}, pager, reports, statistics);
    psl.reset();
    psl.run(1000);
    psl.start({.memory = &runtime::own_memory(), .wed = address_of(&job), .interrupts = 1});
    for (int i = 0; i < 1000 && job.status == CAPER_JOB_PENDING; ++i) psl.run(1000);

    EXPECT_EQ(job.status, CAPER_JOB_DONE);
    EXPECT_EQ(destination, source);
    EXPECT_THAT(reports.violations, testing::IsEmpty());
    EXPECT_GT(pager.restarts, 5U);
  }
}

}  // namespace
}  // namespace caper::test
