// One client and its server, from the first word to the death of either.
#include <libcxl.h>

#include <fstream>
#include <numeric>

#include "tests/afus/probe.h"
#include "tests/host/remote/served.hpp"

namespace caper::test {
namespace {

TEST_F(Served, ACopyGivesTheBytesAndTheCountsThatItGivesEmbedded) {
  const Pages pages(24);
  const std::size_t length = 600'001;
  std::iota(pages.at(0), pages.at(12), 0);
  for (const Twin& twin : twins_of("memcopy")) {
    const auto copy_with = [&](const Card& chosen) {
      std::fill(pages.at(12), pages.at(24), 0);
      Context afu = chosen.attach();
      auto* job = new (pages.at(23))
          caper_memcopy_job(copy_job(pages.at(12) + 77, pages.at(0) + 5, length));
      job->flags = CAPER_JOB_FLAG_INTERRUPT;
      afu.write(Register<std::uint64_t>{CAPER_REGISTER_DOORBELL}, address_of(job));
      afu.wait_interrupt();
      EXPECT_EQ(std::memcmp(job->source, job->destination, length), 0) << twin.afu;
      EXPECT_EQ(pages.at(12)[77 + length], 0);
      const Statistics counts = afu.statistics();
      return std::array{counts.cycles, counts.commands, counts.bytes_written, counts.tlb_misses};
    };
    start(twin.afu, {.fast = twin.options.speed == Speed::Fast});
    const auto served = copy_with(card());
    EXPECT_EQ(served, copy_with(Card(twin.afu, twin.options))) << twin.afu;
  }
}

TEST_F(Served, AStoreToAPageThatHasSinceBeenProtectedFailsItsOwnJob) {
  for (const Twin& twin : twins_of("memcopy")) {
    start(twin.afu, {.fast = twin.options.speed == Speed::Fast});
    const Pages pages(4);
    Context afu = card().attach();
    Queue queue(afu);
    const caper_memcopy_job job = copy_job(pages.at(2), pages.at(0), 2 * Pages::kSize);
    queue.submit(job).get();
    pages.protect(3, PROT_READ);
    EXPECT_EQ(queue.submit(job).wait().fault_address, address_of(pages.at(3))) << twin.afu;
    EXPECT_TRUE(next_event(afu).store);
    queue.submit(copy_job(pages.at(2), pages.at(0), 100)).get();
  }
}

TEST_F(Served, ADedicatedAfuIsBusyUntilItsUserHasGoneHoweverItGoes) {
  start("walk");
  for (const int signal : {0, SIGKILL, SIGSTOP}) {
    Child user(walker(3));
    ASSERT_EQ(user.receive(), "attached");
    if (signal == SIGSTOP) user.stop();
    EXPECT_THROW(static_cast<void>(card().attach()), BusyError);
    EXPECT_THAT(contexts(),
                testing::ElementsAre(testing::Field(&remote::ContextStatus::pid, user.pid())));
    user.end(signal == 0 ? 0 : SIGKILL);
  }
  EXPECT_EQ(TestBench("walk", {.server = socket}).run(own_list(2), kAmple).sum,
            2 * shared_address.size());
  EXPECT_THAT(thrown_by<OpenError>([&] { Card("memcopy", {.server = socket}); }).cause(),
              HasSubstr("only walk"));
}

TEST_F(Served, AForkedChildNeitherUsesNorKeepsItsParentsContext) {
  start("walk");
  Child parent([this] {
    Context afu = card().attach();
    if (fork() != 0) _exit(0);
    Child::send_to_parent(
        thrown_by<DetachedError>([&] { static_cast<void>(afu.statistics()); }).cause());
    return static_cast<int>(Child::receive_from_parent().size());
  });
  EXPECT_THAT(parent.receive(), HasSubstr("parent process"));
  EXPECT_TRUE(eventually([&] { return contexts().empty(); }));
}

TEST_F(Served, AHaltedAfuFailsItsClientAndStartsAfreshForTheNext) {
  start(TEST_AFUS "/probe.afu");
  Context afu = card().attach();
  EXPECT_THROW(afu.write(Register<std::uint64_t>{PROBE_ACTION}, PROBE_FATAL);
               afu.wait_interrupt(), AfuError);
  afu.detach();
  afu = card().attach();
  afu.write(Register<std::uint64_t>{PROBE_END}, 0x77);
  EXPECT_EQ(next_event(afu).code, 0x77);
}

TEST_F(Served, AClientThatWearsOutTheClockLeavesANewOneToTheNext) {
  start(QUIRKS_AFU);
  for (int client = 0; client < 3; ++client) {
    Context afu = card().attach();
    EXPECT_EQ(Queue(afu).submit(QuirkJob{{Quirk::Add, 3ULL << 60}}).get().results, 3ULL << 60);
  }
}

TEST_F(Served, OnceTheServerIsKilledEveryCallFailsWithEioAndAnotherTakesItsPlace) {
  start("walk-rtl");
  setenv("CAPER_SERVER", socket.c_str(), 1);
  std::string path = "/dev/cxl/afu0.0d";
  cxl_afu_h* afu = cxl_afu_open_dev(path.data());
  ASSERT_EQ(cxl_afu_attach(afu, 0), 0);
  ASSERT_EQ(cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN), 0);
  server->stop();
  std::uint64_t word = 0;
  cxl_event event{};
  const std::vector<std::function<int()>> calls{
      [&] { return cxl_read_event(afu, &event); }, [&] { return cxl_mmio_read64(afu, 8, &word); },
      [&] { return cxl_mmio_write64(afu, 0x18, 0); },
      [&] { return cxl_afu_open_dev(path.data()) != nullptr ? 0 : -1; }};
  const auto expect_eio = [](const std::function<int()>& call) {
    EXPECT_EQ(call() == -1 ? errno : 0, EIO);
  };
  {
    std::vector<std::jthread> blocked;
    blocked.reserve(calls.size());
    for (const auto& call : calls) blocked.emplace_back(expect_eio, call);
    std::this_thread::sleep_for(20ms);
    server->end(SIGKILL);
  }
  std::ranges::for_each(calls, expect_eio);
  expect_eio([&] { return cxl_event_pending(afu); });
  cxl_afu_free(afu);

  server.reset();
  start("walk-rtl");
  afu = cxl_afu_open_dev(path.data());
  EXPECT_EQ(cxl_afu_attach(afu, 0), 0);
  cxl_afu_free(afu);
}

TEST_F(Served, TheSocketIsPrivateAndNeverTakesThePlaceOfALiveOneOrAFile) {
  namespace fs = std::filesystem;
  start("walk");
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(fs::path(socket).parent_path()).permissions(), fs::perms::owner_all);
  const auto refusal = [](const std::string& path) {
    return std::string(
        thrown_by<SystemError>([&] { const remote::server::Listener second(path); }).what());
  };
  EXPECT_THAT(refusal(socket), HasSubstr("listens there already"));
  std::ofstream(socket + ".txt") << "keep";
  EXPECT_THAT(refusal(socket + ".txt"), HasSubstr("not a socket"));
  EXPECT_EQ(fs::file_size(socket + ".txt"), 4);
  EXPECT_EQ(server->end(), 0);
  EXPECT_FALSE(fs::exists(socket));
}

UniqueFd dial(const std::string& path) {
  UniqueFd line(::socket(AF_UNIX, SOCK_STREAM, 0));
  EXPECT_EQ(remote::use_address(::connect, line.get(), path), 0);
  return line;
}

template <typename Message>
std::optional<Message> receive(const UniqueFd& line) {
  Message message{};
  const int error =
      remote::receive_bytes(line.get(), std::as_writable_bytes(std::span(&message, 1)), 100s);
  return error == 0 ? std::optional(message) : std::nullopt;
}

TEST_F(Served, AnotherUserIsRefusedByBothSides) {
  if (geteuid() != 0) GTEST_SKIP() << "it takes root to be two users";
  start("walk");
  Child stranger([this] {
    std::filesystem::current_path(std::filesystem::path(socket).parent_path());
    if (chmod(".", 0755) != 0 || chmod("card", 0666) != 0 || setuid(65534) != 0) return 1;
    Child::send_to_parent(
        thrown_by<SystemError>([] { remote::client::shake_hands("card", {}); }).what());
    const UniqueFd line = dial("card");
    receive<remote::Greeting>(line);
    return receive<remote::Welcome>(line).value_or(remote::Welcome{}).error;
  });
  EXPECT_THAT(stranger.receive(), HasSubstr("another user"));
  EXPECT_EQ(stranger.end(), EACCES);
}

TEST_F(Served, AnotherVersionIsRefusedByBothSides) {
  remote::Greeting old{};
  old.assign("caper 0.0.1");
  start("walk");
  const UniqueFd silent = dial(socket);
  const UniqueFd line = dial(socket);
  remote::send_message(line.get(), old);
  EXPECT_EQ(receive<remote::Greeting>(line).value_or(old).str(), remote::own_greeting().str());
  EXPECT_FALSE(receive<remote::Welcome>(line));

  const remote::server::Listener listener(socket + "2");
  const std::jthread older([&] {
    UniqueFd client;
    eventually([&] {
      return static_cast<bool>(client = UniqueFd(accept(listener.socket(), nullptr, nullptr)));
    });
    remote::send_message(client.get(), old);
  });
  EXPECT_THAT(thrown_by<OpenError>([&] { Card("walk", {.server = socket + "2"}); }).cause(),
              testing::AllOf(HasSubstr("caper 0.0.1"), HasSubstr(CAPER_WIRE_VERSION),
                             HasSubstr("same version")));
}

}  // namespace
}  // namespace caper::test
