#include <gtest/gtest.h>

#include <caper/caper.hpp>

#include "job.hpp"

TEST(Afu, AddsUpAListUnderChaos) {
  const Node last{nullptr, 2};
  const Node first{&last, 40};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    caper::TestBench bench(AFU_MODULE, {.chaos_seed = seed});
    const SumJob job = bench.run(SumJob{{&first}}, caper::Cycles{100'000});
    EXPECT_EQ(job.results.sum, 42U) << "seed " << seed;
  }
}

TEST(Afu, ABadLinkFailsTheJob) {
  const Node node{caper::HostPtr<const Node>::at(0x1000), 1};
  caper::TestBench bench(AFU_MODULE);
  EXPECT_THROW(bench.run(SumJob{{&node}}, caper::Cycles{10'000}), caper::JobError);
}
