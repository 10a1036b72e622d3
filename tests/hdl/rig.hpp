// An RTL AFU behind a PSL on the test's own thread, so that a seed gives the same run every time.
#pragma once

#include <memory>

#include "host/memory/own_memory.hpp"
#include "host/runtime/module_loader.hpp"
#include "tests/host/api/libcxl/cards.hpp"
#include "tests/psl_model/bench.hpp"

namespace caper::test {

inline psl::Parameters chaos(std::uint64_t seed, unsigned credits = 64) {
  return {.credits = credits, .chaos = psl::ChaosKinds::all(), .seed = seed};
}

class Rig {
 public:
  Rig(const char* module, const psl::Parameters& parameters, std::uint64_t wed = 0,
      std::string_view plusargs = {})
      : afu_(runtime::load_module(module).create({.credits = parameters.credits,
                                                  .chaos = parameters.chaos,
                                                  .seed = parameters.seed,
                                                  .plusargs = plusargs,
                                                  .handshake_limit = parameters.handshake_limit})),
        psl(runtime::load_module(module).axi != nullptr ? psl::behind_axi_bridge(parameters)
                                                        : parameters,
            *afu_, coherence_bus_, reports, statistics) {
    psl.reset();
    finish();
    psl.start({.memory = &memory::own_memory(), .wed = wed, .interrupts = 1});
    finish();
  }

  void access(const psl::MmioAccess& access) {
    psl.let_burst_end();
    psl.access(access);
    finish();
  }

  /// Stops the clock in the very cycle in which a host could first see that it holds.
  template <typename Condition>
  bool run_until(Condition condition, psl::Cycle limit = 2'000'000) {
    const psl::Cycle end = psl.now() + limit;
    while (!condition() && psl.now() < end && psl.state() == psl::JobState::Running) psl.run(1);
    return condition();
  }

  /// For the AFUs on the shell. Gives the job's status.
  template <typename Job>
  std::uint64_t run(Job& job) {
    job.status = CAPER_JOB_PENDING;
    access({.data = address_of(&job), .offset = CAPER_REGISTER_DOORBELL, .read = false});
    run_until([&] { return job.status != CAPER_JOB_PENDING; });
    EXPECT_THAT(reports.violations, testing::IsEmpty());
    EXPECT_EQ(reports.halt, "");
    return job.status;
  }

  [[nodiscard]] std::uint64_t responses(psl::Response code) const {
    return statistics.responses_by_code.at(static_cast<std::size_t>(code));
  }

 private:
  void finish() {
    while (psl.busy()) psl.run(1000);
  }

  std::unique_ptr<psl::AfuPort> afu_;
  psl::CoherenceBus coherence_bus_;

 public:
  psl::test::Reports reports;
  psl::Statistics statistics;
  psl::Psl psl;
};

}  // namespace caper::test
