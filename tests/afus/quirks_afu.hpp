#pragma once

#include <caper/afu.hpp>
#include <vector>

#include "tests/afus/quirks.hpp"

using namespace caper::afu;
using namespace caper::test;

class Quirks : public JobAfu<QuirkJob> {
 public:
  static constexpr caper::Descriptor kDescriptor{
      .vendor = 0x1234, .device = 0x5678, .revision = 9, .interrupts = 3};

  Quirks() : JobAfu(kQuirksAtOnce) {}

  Task<> run(QuirkJob& job) override {
    const auto [quirk, number, address] = job.arguments;
    if (quirk == Quirk::Throw) throw std::runtime_error("out of tea");
    if (quirk == Quirk::Hang) co_await never_;
    if (quirk == Quirk::BadInterrupt) co_await interrupt(4);
    if (quirk == Quirk::Add) {
      co_await compute(number);
      job.results = number + static_cast<std::uint64_t>(addend_.get());
    }
    if (quirk == Quirk::AbandonWrite) {
      const std::vector<std::uint64_t> ones(4096, 1);
      [[maybe_unused]] const Pending<> abandoned = write(address, ones);
      co_await compute(number);
      throw InvalidJob("it was told to give up");
    }
    for (std::uint64_t guess = 0; quirk == Quirk::Increment && job.results < number;) {
      const std::uint64_t found = co_await compare_and_swap(address, guess, guess + 1);
      job.results += found == guess;
      guess = found + (found == guess);
    }
  }

 private:
  Mmio<kAddend> addend_;
  Signal never_;
};
