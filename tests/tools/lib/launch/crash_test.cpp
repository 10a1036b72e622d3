// An AFU that crashes or loops for ever is named, wherever its card is.
#include <fmt/core.h>

#include <csignal>

#include "tests/tools/workspace.hpp"
#include "tools/benchmarks/child.hpp"

namespace caper::tool::test {
namespace {

// The WED chooses its fate, and is the line of it.
constexpr const char* kFatedAfu = R"(#include <caper/afu.hpp>
  #include <cassert>
  #include <cstdlib>
  #include <thread>
  volatile int zero = 0;
  int* volatile nowhere = nullptr;
  #line 10
  void store() { *nowhere = 1; }
  void give_up() { std::abort(); }
  void divide() { zero = 7 / zero; }
  int dive() { volatile char frame[9000]{}; return zero != 0 ? 0 : dive() + frame[1]; }
  void insist() { assert(zero == 1); }
  void leave() { std::exit(0); }
  void spin() { while (zero == 0) continue; }
  void store_elsewhere() { *nowhere = 2; }
  struct Fated : caper::afu::Afu {
    caper::afu::Task<> main(caper::HostPtr<void> wed) override {
      switch (wed.address()) {
        case 10: store(); break;
        case 11: give_up(); break;
        case 12: divide(); break;
        case 13: dive(); break;
        case 14: insist(); break;
        case 15: leave(); break;
        case 16: spin(); break;
        case 17: std::thread(store_elsewhere).join();
      }
      co_return;
    }
  };
  CAPER_EXPORT_AFU(Fated);)";

class Crash : public Workspace {
 protected:
  Crash() {
    write("fated.cpp", kFatedAfu);
    const Result built = shell("caper build -q -o fated.afu fated.cpp -- -O0");
    EXPECT_EQ(built.status, 0) << built.errors;
  }

  static auto names(const std::string& fate, int line) {
    return testing::ContainsRegex(
        fmt::format("caper: card0: the AFU {}[^\n]*, at [^\n]*fated.cpp:{}[;\n]", fate, line));
  }
};

TEST_F(Crash, IsNamedWithItsLineInEveryWay) {
  const Result run = shell("caper run --afu fated.afu --stats s.json -- $scenario attach=10 hang");
  EXPECT_EQ(run.status, 128 + SIGSEGV);
  EXPECT_THAT(run.errors, names("crashed with SIGSEGV .bad address 0x0.", 10));
  EXPECT_THAT(read_file("s.json"), HasSubstr("\"failure\": \"the AFU crashed"));

  for (const auto& [line, fate] : {std::pair(11, "crashed with SIGABRT"),
#ifdef __x86_64__
                                   {12, "crashed with SIGFPE"},
#endif
                                   {13, "crashed with SIGSEGV .stack overflow."},
                                   {14, "crashed with SIGABRT"},
                                   {15, "called exit"},
                                   {17, "crashed with SIGSEGV"}}) {
    const Result alone = shell(fmt::format("CAPER_AFU=fated.afu $scenario attach={} hang", line));
    EXPECT_NE(alone.status, 0);
    EXPECT_THAT(alone.errors, names(fate, line));
  }

  const bench::Child target_process{Arguments{ATTACH_TARGET}};
  ASSERT_NE(target_process.receive(), "");
  EXPECT_THAT(shell(fmt::format("echo event | caper attach {} --afu fated.afu --wed 11",
                                target_process.pid()))
                  .errors,
              names("crashed with SIGABRT", 11));
  EXPECT_THAT(shell("caper serve --afu fated.afu --socket s | "
                    "(read ready; CAPER_SERVER=s $scenario attach=14 event)")
                  .errors,
              names("crashed with SIGABRT", 14));

  EXPECT_THAT(shell("caper run --afu fated.afu -- $scenario attach raise=11").errors,
              Not(HasSubstr("crashed")));
}

TEST_F(Crash, AnEndlessLoopIsNamedAndCanBeEnded) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "under ThreadSanitizer the watchdog has no timer";
#endif
  const std::string until_named =
      " 2> errors & until grep -q 'for ever' errors; do sleep 0.05; done;"
      "kill $!; wait $!; status=$?; cat errors >&2; (exit $status)";
  const Result run = shell("caper run --afu fated.afu -- $scenario attach=16 hang" + until_named);
  EXPECT_THAT(run.errors, AllOf(names("has been stuck in one cycle", 16),
                                HasSubstr("failed: the AFU is stuck in one cycle, at ")));

  const bench::Child target_process{Arguments{ATTACH_TARGET}};
  ASSERT_NE(target_process.receive(), "");
  const Result attached = shell(
      fmt::format("caper attach {} --afu fated.afu --wed 16 --timeout 0.1", target_process.pid()));
  EXPECT_EQ(attached.status, 124);
  EXPECT_THAT(attached.errors, names("is stuck in one cycle", 16));
}

}  // namespace
}  // namespace caper::tool::test
