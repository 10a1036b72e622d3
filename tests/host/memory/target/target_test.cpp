// Another process's memory, reached without its help.
#include <random>

#include "host/base/error.hpp"
#include "host/memory/target/target_memory.hpp"
#include "tests/host/api/support.hpp"
#include "tests/support/eventually.hpp"
#include "tools/benchmarks/child.hpp"

namespace caper::test {

using bench::Child;
namespace {

using memory::TargetMemory;
using memory::TargetProcess;

std::span<const std::byte> bytes_of(const std::uint64_t& word) {
  return std::as_bytes(std::span(&word, 1));
}

std::optional<std::uint64_t> load(TargetMemory& memory, const void* address) {
  std::uint64_t word = 0;
  return memory.read(address_of(address), std::as_writable_bytes(std::span(&word, 1)))
             ? std::optional(word)
             : std::nullopt;
}

int idle() {
  Child::send_to_parent("ready");
  if (Child::receive_from_parent() == "exec")
    execlp("sh", "sh", "-c", "echo again; read x", nullptr);
  return 0;
}

TEST(Target, HasItsOwnPermissionsWithOrWithoutTheKernelsQuery) {
  const Pages pages(3);
  pages.protect(1, PROT_READ);
  pages.protect(2, PROT_NONE);
  Child child(idle);
  const TargetProcess process(child.pid(), true);
  for (const bool may_query : {true, false}) {
    TargetMemory memory(process, {.may_query = may_query});
    EXPECT_TRUE(memory.write(address_of(pages.at(0)), bytes_of(5 + may_query)));
    EXPECT_EQ(load(memory, pages.at(0)), 5 + may_query);
    EXPECT_FALSE(memory.write(address_of(pages.at(1)), bytes_of(5)));
    EXPECT_FALSE(memory.write(4096, bytes_of(5)));
    for (const unsigned page : {0U, 1U, 2U}) {
      EXPECT_EQ(memory.permits(address_of(pages.at(page)), true), page < 1);
      EXPECT_EQ(memory.permits(address_of(pages.at(page)), false), page < 2);
    }
    EXPECT_EQ(load(memory, pages.at(1)), 0);
    EXPECT_EQ(load(memory, pages.at(2)), std::nullopt);
    std::vector<std::byte> buffer(3 * Pages::kSize);
    psl::Range range{address_of(pages.at(0)), buffer.data(), buffer.size(), buffer.size()};
    EXPECT_EQ(memory.transfer(range), 2 * Pages::kSize);
    range.store = true;
    EXPECT_EQ(memory.transfer(range), Pages::kSize);
    EXPECT_EQ(memory.trouble(), nullptr);
  }
  const TargetProcess read_only(child.pid(), false);
  EXPECT_FALSE(TargetMemory(read_only, {}).write(address_of(pages.at(0)), bytes_of(7)));
}

TEST(Target, AStreamOfStoresOfAnySizeLandsWhole) {
  constexpr std::size_t kBytes = 64 * Pages::kSize;
  constexpr std::size_t kInFlight = 24 * psl::kLineBytes;
  const Pages pages(64);
  Child child(idle);
  const TargetProcess process(child.pid(), true);
  TargetMemory memory(process, {});
  const psl::Address start = address_of(pages.at(0));
  std::vector<std::byte> sent(kBytes);
  std::mt19937 random(1);
  std::ranges::generate(sent, [&] { return static_cast<std::byte>(random()); });
  for (std::size_t at = 0; at < kBytes + kInFlight; at += psl::kLineBytes) {
    if (at < kBytes) memory.expect(start + at, psl::Intent::Write);
    const std::size_t size = psl::kLineBytes >> random() % 6;
    for (std::size_t part = 0; at >= kInFlight && part < psl::kLineBytes; part += size) {
      const std::size_t offset = at - kInFlight + part;
      ASSERT_TRUE(memory.write(start + offset, std::span(sent).subspan(offset, size)));
    }
  }
  ASSERT_TRUE(memory.flush());
  std::vector<std::byte> found(kBytes);
  ASSERT_TRUE(process.peek(start, found));
  EXPECT_EQ(found, sent);
}

TEST(Target, ItsThreadPerformsEachBatchOnceWhetherAwakeOrNot) {
  unsigned performed = 0;
  memory::BatchThread thread([&](std::span<memory::Access> batch) {
    batch[0].address = ++performed;
    if (performed % 100 == 0) std::this_thread::sleep_for(200us);
  });
  memory::Access access;
  for (unsigned round = 1; round <= 2000; ++round) {
    thread.is_ready();
    thread.start({&access, 1});
    if (round % 7 == 0) std::this_thread::sleep_for(20us);
    thread.finish();
    ASSERT_TRUE(thread.is_done());
    ASSERT_EQ(access.address, round);
  }
}

TEST(Target, IsLostWhenItExecsOrExits) {
  static std::uint64_t word = 1;
  for (const char* fate : {"exec", "exit"}) {
    Child child(idle);
    EXPECT_EQ(child.receive(), "ready");
    const TargetProcess process(child.pid(), true);
    TargetMemory memory(process, {});
    EXPECT_EQ(load(memory, &word), 1);
    if (child.ask(fate).empty()) child.end();
    EXPECT_FALSE(memory.write(address_of(&word), bytes_of(2)));
    EXPECT_EQ(load(memory, &word), std::nullopt);
    ASSERT_NE(memory.trouble(), nullptr);
    EXPECT_THAT(*memory.trouble(), HasSubstr(fate));
  }
}

TEST(Target, LosesNoAdditionAndNoSignalToAnAtomicThatStopsIt) {
  static std::atomic<std::uint64_t> total;
  static std::atomic<int> signals;
  Child child([] {
    std::signal(SIGRTMIN, [](int) { ++signals; });
    std::atomic<bool> enough{false};
    std::uint64_t own = 0;
    std::thread adder([&] {
      for (; !enough; ++own) {
        ++total;
        std::this_thread::sleep_for(1ms);
      }
    });
    idle();
    enough = true;
    adder.join();
    Child::send_to_parent(std::to_string(total - own) + " " + std::to_string(signals));
    return 0;
  });
  EXPECT_EQ(child.receive(), "ready");
  const TargetProcess process(child.pid(), true);
  TargetMemory timid(process, {});
  EXPECT_EQ(timid.commit(address_of(&total), bytes_of(0).data(), bytes_of(1)), psl::Commit::Denied);
  EXPECT_THAT(*timid.trouble(), HasSubstr("--stop-target"));
  // As in `caper attach`, where the thread that stops it is not the one that started it.
  std::jthread([&] {
    TargetMemory memory(process, {.may_stop = true});
    EXPECT_EQ(memory.commit(address_of(&total), bytes_of(~0ULL).data(), bytes_of(1)),
              psl::Commit::Lost);
    for (int added = 0; added < 100;) {
      const std::uint64_t seen = load(memory, &total).value();
      added += memory.commit(address_of(&total), bytes_of(seen).data(), bytes_of(seen + 1)) ==
               psl::Commit::Whole;
      ASSERT_EQ(memory.trouble(), nullptr);
    }
    kill(child.pid(), SIGRTMIN);
    EXPECT_EQ(memory.commit(address_of(&total), bytes_of(~0ULL).data(), bytes_of(1)),
              psl::Commit::Lost);
  }).join();
  EXPECT_EQ(child.ask("done"), "100 1");
}

TEST(Target, ARefusalNamesItsCause) {
  using memory::explain_refusal;
  EXPECT_THAT(explain_refusal({1000, 1000, true, 1}),
              testing::AllOf(HasSubstr("kernel.yama.ptrace_scope is 1"), HasSubstr("descendants")));
  EXPECT_THAT(explain_refusal({1000, 1000, true, 2}), HasSubstr("ptrace_scope is 2"));
  EXPECT_THAT(explain_refusal({0, 1000, true, 3}), HasSubstr("ptrace_scope is 3"));
  EXPECT_THAT(explain_refusal({1000, 33, true, 1}), HasSubstr("belongs to user 33"));
  EXPECT_THAT(explain_refusal({1000, 1000, false, 1}), HasSubstr("not dumpable"));
  EXPECT_THAT(explain_refusal({1000, 1000, true, 0}), testing::Not(HasSubstr("Yama")));
  if (geteuid() != 0) return;
  Child stranger([] {
    if (setuid(65534) != 0) return 1;
    Child::send_to_parent(thrown_by<SystemError>([] { TargetProcess(getppid(), false); }).what());
    return 0;
  });
  EXPECT_THAT(stranger.receive(),
              testing::AllOf(HasSubstr("no permission"), HasSubstr("belongs to user 0")));
}

}  // namespace
}  // namespace caper::test
