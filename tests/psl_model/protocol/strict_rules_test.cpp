// What IBM's manual forbids and existing AFUs do: it passes by default, and fails under chaos.
#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Opcode;

using Conduct = std::function<void(System&)>;
using Words = std::map<std::uint32_t, std::uint64_t>;

constexpr std::uint64_t kDedicated = 0x0001'0001'0000'8010, kDirected = 0x0001'0002'0000'0004;
constexpr std::uint64_t kRegisters = 1ULL << 56, kWindows = 1ULL << 57;

/// Its violations, and then its warnings.
std::vector<std::string> said(const Conduct& conduct, ChaosKinds chaos, unsigned seed = 0) {
  System system({.handshake_limit = 5000, .chaos = chaos, .seed = seed});
  conduct(system);
  system.drain();
  system.psl.let_burst_end();
  std::vector<std::string> all = system.reports.violations;
  all.insert(all.end(), system.reports.warnings.begin(), system.reports.warnings.end());
  if (!system.reports.halt.empty()) all.push_back(system.reports.halt);
  return all;
}

void expect_only_chaos_says(const char* words, const Conduct& conduct) {
  SCOPED_TRACE(words);
  EXPECT_THAT(said(conduct, {}), IsEmpty());
  EXPECT_THAT(said(conduct, only(ChaosKind::Rules)), ElementsAre(HasSubstr(words)));
}

void expect_right(const Conduct& conduct) {
  EXPECT_THAT(said(conduct, only(ChaosKind::Rules)), IsEmpty());
}

void access(System& system, const MmioAccess& access = {}) {
  system.psl.access(access);
  system.finish();
}

/// Has the host discover an AFU with this descriptor, start it and read a register.
Conduct with_descriptor(const Words& words) {
  return [words](System& system) {
    system.afu.descriptor = words;
    system.reset();
    const Descriptor descriptor = read_descriptor([&](std::uint32_t offset) {
      access(system, {.offset = offset, .descriptor = true});
      return system.psl.mmio_data();
    });
    descriptor.directed() ? system.psl.start() : system.psl.start(system.attachment);
    system.finish();
    access(system);
  };
}

Conduct fail_restart_and_read(Address address, bool waits) {
  return [=](System& system) {
    system.memory.hole = kBase;
    system.perform(ReadClNa, kBase, 128, Ordering::Page);
    system.issue({kBase, Restart, 0, 0, 1});
    if (waits) system.drain();
    system.issue({address, ReadClNa, 128, 0, 2});
  };
}

TEST(StrictRules, NoCommandGoesToAFailedPageBeforeItsRestartIsDone) {
  expect_only_chaos_says("[restart-not-awaited]", fail_restart_and_read(kBase + 4096, false));
  expect_right(fail_restart_and_read(kBase + 4096, true));
  expect_right(fail_restart_and_read(kBase + 0x10000, false));
}

TEST(StrictRules, NoCommandGoesToAnotherLineUntilTheLockIsReleased) {
  const auto unlock_and_read = [](bool waits) {
    return [=](System& system) {
      system.perform(Lock, kBase);
      system.issue({kBase, Unlock, 128, 0, 1});
      if (waits) system.drain();
      system.issue({kBase + 128, ReadClNa, 128, 0, 2});
    };
  };
  expect_only_chaos_says("[command-while-locked]", unlock_and_read(false));
  expect_right(unlock_and_read(true));
}

TEST(StrictRules, AnInterruptIsNotRaisedAgainBeforeItIsServiced) {
  const auto raise = [](Address second, bool waits) {
    return [=](System& system) {
      system.reports.ignores_interrupts = true;
      system.issue({1, Intreq, 0, 0, 1});
      if (waits) system.drain();
      system.issue({second, Intreq, 0, 0, 2});
    };
  };
  expect_only_chaos_says("[interrupt-repeated]", raise(1, false));
  expect_only_chaos_says("the two make one event", raise(1, true));
  expect_right(raise(2, false));
}

TEST(StrictRules, ALivelockThatOnlyOneReadingOfTheManualAllowsIsNamed) {
  const ChaosKinds chaos{only(ChaosKind::Rules).bits | only(ChaosKind::Faults).bits};
  const auto retry = [](Ordering first, Ordering again, Address restart) {
    return [=](System& system) {
      system.afu.remembers = false;
      for (int i = 0; i < 200 && system.reports.violations.empty(); ++i) {
        Response response = system.perform(ReadClNa, kBase, 128, first);
        while (response != Response::Done && response != Response::Failed) {
          if (response != Response::Fault) system.perform(Restart, restart);
          response = system.perform(ReadClNa, kBase, 128, again);
        }
      }
    };
  };
  std::vector<std::string> addressless;
  std::vector<std::string> stubborn;
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const std::string& text :
         said(retry(Ordering::Page, Ordering::Page, 1ULL << 32), chaos, seed)) {
      addressless.push_back(text);
    }
    for (const std::string& text : said(retry(Ordering::Abort, Ordering::Abort, 0), chaos, seed)) {
      stubborn.push_back(text);
    }
    EXPECT_THAT(said(retry(Ordering::Page, Ordering::Page, kBase), chaos, seed), IsEmpty());
    EXPECT_THAT(said(retry(Ordering::Abort, Ordering::Strict, 0), chaos, seed), IsEmpty());
  }
  EXPECT_THAT(addressless, testing::Contains(HasSubstr("[restart-address]")));
  EXPECT_THAT(stubborn, testing::Contains(HasSubstr("[fault-retried]")));
}

TEST(StrictRules, AJobEndsWithOneCycleOfJobDone) {
  const auto drop_running = [](System& system) {
    system.afu.script.emplace_back([](FromAfu& bus) {
      bus.signals |= FromAfu::kRunningChanged;
      bus.running = false;
    });
  };
  expect_only_chaos_says("[no-done]", drop_running);
  expect_right([&](System& system) {
    drop_running(system);
    system.psl.run(100);
    system.signal(FromAfu::kJobDone);
  });
  expect_only_chaos_says("[stray-done]", [](System& system) {
    system.end_job(0);
    for (int cycle = 0; cycle < 7; ++cycle) system.signal(FromAfu::kJobDone);
  });
  expect_right([](System& system) {
    system.signal(0);
    system.end_job(0);
    system.reset();
  });
}

TEST(StrictRules, WhatTheFirstReleaseLacksIsNamed) {
  expect_only_chaos_says("[yield]", [](System& system) {
    system.afu.script.emplace_back([](FromAfu& bus) { bus.yielded = true; });
    access(system);
    access(system);
  });
  expect_only_chaos_says("[element-while-dedicated]",
                         [](System& system) { system.perform(ReadPe, 0); });
  expect_only_chaos_says("no timebase",
                         [](System& system) { system.signal(FromAfu::kTimebaseRequest); });
  EXPECT_THAT(said(
                  [](System& system) {
                    system.signal(FromAfu::kTimebaseRequest);
                    system.signal(FromAfu::kTimebaseRequest);
                  },
                  only(ChaosKind::Rules)),
              testing::Contains(HasSubstr("[timebase-held]")));
}

TEST(StrictRules, PinsThatIbmsSimulatorIgnoresAreChecked) {
  expect_only_chaos_says("[bad-context]", [](System& system) { system.issue({0, Restart, 0, 5}); });
  expect_only_chaos_says("[bad-read-latency]", [](System& system) {
    system.afu.read_latency = 0;
    system.perform(ReadClNa, kBase);
  });
  expect_only_chaos_says("[error-at-reset]", [](System& system) {
    system.reset();
    system.afu.answers = false;
    system.psl.reset();
    system.psl.run(2);
    system.end_job(7);
  });
}

TEST(StrictRules, RegistersAreOutOfReachOnceTheJobHasEnded) {
  for (const std::uint64_t error : {0U, 7U}) {
    expect_only_chaos_says("[mmio-while-stopped]", [error](System& system) {
      system.end_job(error);
      system.drain();
      access(system, {.descriptor = true});
      access(system);
    });
  }
}

TEST(StrictRules, AnAccessDoesNotWaitForACommand) {
  expect_only_chaos_says("must not wait for a command", [](System& system) {
    system.afu.answers = false;
    system.psl.access({});
    system.issue({kBase, ReadClNa, 128});
    while (system.psl.busy() && system.afu.cycles_of(ToAfu::kDeliver).empty()) system.psl.run(64);
    if (system.psl.busy()) system.signal(FromAfu::kMmioAck);
  });
}

TEST(StrictRules, TheDescriptorIsAsTheManualHasIt) {
  const Words dedicated{{0x00, kDedicated}, {0x30, kRegisters}};
  const auto but = [&](Words changes) {
    changes.insert(dedicated.begin(), dedicated.end());
    return with_descriptor(changes);
  };
  const std::uint64_t one_record = kDedicated | 1 << 16;
  expect_right(but({{0x00, one_record}, {0x20, 1}, {0x28, 0x100}, {0x40, 1}, {0x48, 0x1000}}));
  expect_right(but({{0x00, kDirected}, {0x30, kRegisters | kWindows | 1}}));

  expect_only_chaos_says("num_of_processes is not 1", but({{0x00, 0x8010}}));
  expect_only_chaos_says("asks for 0x8010", but({{0x00, kDedicated ^ 0x8000}}));
  expect_only_chaos_says("their length is 0", but({{0x00, one_record}}));
  expect_only_chaos_says("multiple of 256", but({{0x00, one_record}, {0x20, 1}, {0x28, 0x80}}));
  expect_only_chaos_says("records end past", but({{0x00, one_record}, {0x20, 1}, {0x28, 4 << 20}}));
  expect_only_chaos_says("without bit 6", but({{0x30, kRegisters | 1}}));
  expect_only_chaos_says("windows' offset", but({{0x30, kRegisters | kWindows}, {0x38, 8}}));
  expect_only_chaos_says("buffer's offset", but({{0x40, 1}, {0x48, 0x100}}));
  expect_only_chaos_says("buffer ends past", but({{0x40, 1025}}));
  expect_only_chaos_says("no problem state area", but({{0x30, 0}}));
  expect_only_chaos_says("per-process windows", but({{0x00, kDirected}}));
  EXPECT_THAT(said(but({{0x30, kWindows}}), only(ChaosKind::Rules)),
              testing::Contains(HasSubstr("bit 6 is set without bit 7")));
}

}  // namespace
}  // namespace caper::psl::test
