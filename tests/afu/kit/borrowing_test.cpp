#include "tests/afu/kit/script.hpp"

namespace caper::afu::test {
namespace {

Task<int> later(const int& value) {
  co_await compute(5);
  co_return value;
}

Task<int> first_later(std::span<const int> values) { co_return co_await later(values[0]); }

[[gnu::noinline]] Task<int> of_a_local(bool as_span) {
  const std::array values{7};
  return as_span ? first_later(values) : later(values[0]);
}

void expect_stop(Script::Body body) {
  Script script(kTimed, std::move(body));
  EXPECT_THAT(script.settle().reports.error_causes,
              testing::ElementsAre(
                  testing::ContainsRegex("task at .*borrowing_test.cpp:[0-9]+ has outlived")));
}

TEST(Borrowing, WhatLivesLongEnoughIsUsed) {
  int sum = 0;
  Script(kTimed, [&]() -> Task<> {
    const int own = 1;
    const auto named = [own]() -> Task<int> { co_return co_await later(own); };
    Task<int> kept = later(own);
    Task<int> of_lambda = named();
    sum += co_await later(own + 9);
    sum += co_await kept;
    sum += co_await of_lambda;
    sum += co_await later(sum);
  }).expect_clean_end();
  EXPECT_EQ(sum, 24);
}

TEST(Borrowing, ATaskThatOutlivesAnArgumentStopsTheAfu) {
  expect_stop([]() -> Task<> {
    Task<int> kept = later(static_cast<int>(cycle()) + 1);
    co_await kept;
  });
  expect_stop([]() -> Task<> { co_await of_a_local(false); });
  expect_stop([]() -> Task<> { co_await of_a_local(true); });
}

[[gnu::noinline]] Pending<> write_local(HostPtr<int> to) {
  const std::array values{1, 2};
  return write(to, std::span<const int>(values));
}

TEST(Borrowing, AnAccessThatWouldOutliveItsBufferIsAnError) {
  std::array<int, 2> memory{};
  Script script(kTimed, [&]() -> Task<> {
    co_await compute(1);
    co_await write_local(host(memory.data()));
  });
  EXPECT_THAT(script.settle().reports.error_causes,
              testing::ElementsAre(HasSubstr("would outlive its buffer")));
  EXPECT_THAT(memory, testing::Each(0));
}

// Clang doesn't show a promise its lambda.
#ifndef __clang__
TEST(Borrowing, ATaskThatOutlivesItsLambdaStopsTheAfu) {
  expect_stop([]() -> Task<> {
    const std::uint64_t cycles = cycle() + 1;
    Task<> kept = [cycles]() -> Task<> { co_await compute(cycles); }();
    co_await kept;
  });
  expect_stop([]() -> Task<> {
    std::vector<Task<>> tasks;
    for (std::uint64_t i = 1; i < 3; ++i) {
      const auto wait = [i]() -> Task<> { co_await compute(i); };
      tasks.push_back(wait());
    }
    for (Task<>& task : tasks) co_await task;
  });
}
#endif

}  // namespace
}  // namespace caper::afu::test
