// The program's signals, forks and exit stay its own.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

using testing::ExitedWithCode;
using testing::KilledBySignal;

class ProcessDeathTest : public testing::Test {
 protected:
  ProcessDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Leaves with status 1 unless the AFU's own fault is caught as an AERROR.
  static void fault_on_card(Afu& afu) {
    if (afu.command(kWrite, 0) != kAerror || afu.command(kRestart, 0) != kDone) _exit(1);
    fputs("survived\n", stderr);
  }

  static void crash() {
    const Pages page(1);
    page.protect(0, PROT_NONE);
    *static_cast<volatile char*>(page.at(0)) = 1;
  }

  static void leave_with_42(int /*signal*/) { _exit(42); }
};

TEST_F(ProcessDeathTest, TheProgramsOwnCrashIsStillItsOwn) {
  const auto program = [] {
    std::signal(SIGSEGV, SIG_DFL);
    Afu afu(Card::Probe);
    fault_on_card(afu);
    crash();
  };
  EXPECT_EXIT(program(), KilledBySignal(SIGSEGV), "survived");
}

TEST_F(ProcessDeathTest, ASentSignalIsIgnoredOrFatalAsTheProgramChose) {
  const auto program = [] {
    Afu afu(Card::Probe);
    std::signal(SIGBUS, SIG_IGN);
    raise(SIGBUS);
    fault_on_card(afu);
    std::signal(SIGBUS, SIG_DFL);
    raise(SIGBUS);
  };
  EXPECT_EXIT(program(), KilledBySignal(SIGBUS), "survived");
}

TEST_F(ProcessDeathTest, AHandlerFromBeforeAttachGetsOnlyTheProgramsFaults) {
  const auto program = [] {
    std::signal(SIGSEGV, leave_with_42);
    Afu afu(Card::Probe);
    fault_on_card(afu);
    crash();
  };
  EXPECT_EXIT(program(), ExitedWithCode(42), "survived");
}

TEST_F(ProcessDeathTest, SoDoesOneSetAfterwardsByAnySignalFunction) {
  const auto program = [](const char* function) {
    Afu afu(Card::Probe);
    reinterpret_cast<decltype(&signal)>(dlsym(RTLD_DEFAULT, function))(SIGSEGV, leave_with_42);
    fault_on_card(afu);
    crash();
  };
  for (const char* function :
       {"signal", "bsd_signal", "ssignal", "sysv_signal", "__sysv_signal", "sigset"}) {
    EXPECT_EXIT(program(function), ExitedWithCode(42), "survived") << function;
  }
}

TEST_F(ProcessDeathTest, AOneShotHandlerRunsOnce) {
  const auto program = [] {
    const Afu afu(Card::Probe);
    struct sigaction action{};
    action.sa_handler = [](int) {
      static int calls = 0;
      if (++calls > 1 || write(STDERR_FILENO, "once", 4) != 4) _exit(1);
    };
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    sigaction(SIGSEGV, &action, nullptr);
    crash();
  };
  EXPECT_EXIT(program(), KilledBySignal(SIGSEGV), "once");
}

TEST_F(ProcessDeathTest, ExitStopsTheCardBeforeDestructorsRun) {
  struct Late {
    cxl_afu_h* afu;
    ~Late() {
      const bool stopped = cxl_mmio_write64(afu, PROBE_SCRATCH, 1) == -1 && errno == EIO;
      cxl_afu_free(afu);
      _exit(stopped ? 42 : 1);
    }
  };
  const auto program = [] {
    const Afu afu(Card::Probe);
    static const Late constructed_after_attach{afu};
    std::exit(0);
  };
  EXPECT_EXIT(program(), ExitedWithCode(42), "");
}

TEST(Signals, AHandlerCanMendTheFaultAndSeesItsOwnMaskAndAction) {
  static std::atomic<bool> masked;
  const Afu afu(Card::Probe);
  const Pages page(1);
  page.protect(0, PROT_NONE);
  struct sigaction action{};
  struct sigaction before{};
  action.sa_flags = SA_SIGINFO;
  sigaddset(&action.sa_mask, SIGUSR2);
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    masked = sigismember(&mask, SIGUSR2) == 1 && sigismember(&mask, SIGSEGV) == 1;
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
  };
  sigaction(SIGSEGV, &action, &before);
  *static_cast<volatile char*>(page.at(0)) = 7;
  struct sigaction ours{};
  sigaction(SIGSEGV, &before, &ours);
  EXPECT_EQ(*page.at(0), 7);
  EXPECT_TRUE(masked);
  EXPECT_EQ(ours.sa_sigaction, action.sa_sigaction);
}

TEST(Fork, InheritedHandlesFailInTheChildWhichExitsCleanly) {
  Afu afu(Card::Probe);
  afu.write(PROBE_SCRATCH, 7);
  afu.command(kInterrupt, 1);
  fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    cxl_event event{};
    EXPECT_FAILS(cxl_mmio_write64(afu, PROBE_SCRATCH, 8), EIO);
    EXPECT_FAILS(cxl_read_event(afu, &event), EIO);
    EXPECT_FAILS(cxl_event_pending(afu), EIO);
    EXPECT_FAILS(cxl_afu_attach(afu, 0), EIO);
    cxl_afu_free(afu);
#ifndef __SANITIZE_THREAD__  // It can't follow threads that a child starts.
    EXPECT_EQ(Afu(Card::Probe).command(kWrite, 0), kAerror) << "the child gets a card of its own";
#endif
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(afu.read(PROBE_SCRATCH), 7U);
  EXPECT_EQ(afu.event().irq.irq, 1);
}

}  // namespace
}  // namespace caper::test
