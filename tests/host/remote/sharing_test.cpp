// What clients of one card may and may not notice of each other.
#include <libcxl.h>

#include "tests/host/remote/served.hpp"

namespace caper::test {
namespace {

using psl::Opcode;
using psl::Response;

Response command(Context& afu, Opcode opcode, const void* address, std::uint64_t flags = 0) {
  afu.write(MmioDrivenAfu::kAddress, address_of(address));
  afu.write(MmioDrivenAfu::kCommand, static_cast<std::uint64_t>(opcode) + flags);
  std::uint64_t response = 0;
  eventually([&] { return (response = afu.read(MmioDrivenAfu::kResponse)) != 0; });
  return static_cast<Response>(response & 0xFF);
}

/// As an AFU must, it tries again if a busy machine has made this process late.
Response insist(Context& afu, Opcode opcode, const void* address) {
  Response response = Response::Paged;
  while ((response = command(afu, opcode, address)) == Response::Paged)
    command(afu, Opcode::Restart, address);
  return response;
}

class ServedTwins : public Served, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, ServedTwins, testing::Values("walk-directed", "walk-directed-rtl"));

TEST_P(ServedTwins, AStoppedClientStallsOnlyItselfAndAKilledOneLeavesNothing) {
  start(GetParam());
  std::list<Child> clients;
  for (std::uint64_t value = 1; value <= 3; ++value) {
    ASSERT_EQ(clients.emplace_back(walker(value)).receive(), "attached");
  }
  Child& other = clients.back();
  for (int round = 0; round < 5; ++round) {
    clients.front().stop();
    const int before = std::stoi(other.ask("walks?"));
    EXPECT_GT(std::stoi(other.ask("walks?")), before);
    clients.front().resume();
    EXPECT_NE(clients.front().ask("walks?"), "");
  }
  clients.front().stop();
  EXPECT_EQ(clients.front().end(SIGKILL), 128 + SIGKILL);
  clients.pop_front();
  Context heir = card().attach();
  EXPECT_EQ(heir.handle(), 0);
  EXPECT_EQ(Queue(heir).submit(own_list(9)).get().sum, 9 * shared_address.size());
  EXPECT_EQ(contexts().size(), 3);
  for (Child& client : clients) EXPECT_EQ(client.end(), 0);
}

TEST_P(ServedTwins, AGreedyClientStarvesNobodyAndAnUnmappingOneFailsAlone) {
  start(GetParam());
  Child bystander(walker(5));
  ASSERT_EQ(bystander.receive(), "attached");
  Context afu = card().attach();
  const Pages page(1);
  auto* endless = reinterpret_cast<Node*>(page.at(0));
  *endless = {endless, 1};
  Queue queue(afu);
  const auto walk = queue.submit(walk_of(endless));
  std::atomic<bool> enough{false};
  std::thread poller([&] {
    while (!enough) static_cast<void>(afu.read(Register<std::uint64_t>{CAPER_REGISTER_FINISHED}));
  });
  for (int round = 0; round < 3; ++round) EXPECT_NE(bystander.ask("walks?"), "");
  enough = true;
  poller.join();

  page.protect(0, PROT_NONE);
  EXPECT_EQ(walk.wait().status, CAPER_JOB_BAD_ADDRESS);
  EXPECT_EQ(next_event(afu).address, address_of(endless));
  EXPECT_EQ(bystander.end(), 0);
}

TEST_F(Served, SwapsAreNeitherLostNorRepeatedThoughTheClientIsStoppedMeanwhile) {
  start(DIRECTED_QUIRKS_AFU);
  Child counter([this] {
    OwnLine<std::uint64_t> total;
    Context afu = card().attach();
    Queue queue(afu);
    Child::send_to_parent("attached");
    pollfd input{STDIN_FILENO, POLLIN, 0};
    for (std::uint64_t rounds = 1; poll(&input, 1, 0) == 0; ++rounds) {
      queue.submit(QuirkJob{{Quirk::Increment, 100, &total.value}}).get();
      if (total.value != 100 * rounds) return 1;
    }
    return 0;
  });
  ASSERT_EQ(counter.receive(), "attached");
  OwnLine<std::uint64_t> total;
  Context afu = card().attach();
  Queue queue(afu);
  for (int round = 0; round < 30; ++round) {
    counter.stop();
    queue.submit(QuirkJob{{Quirk::Increment, 10, &total.value}}).get();
    counter.resume();
    queue.submit(QuirkJob{{Quirk::Increment, 10, &total.value}}).get();
  }
  EXPECT_EQ(total.value, 600);
  EXPECT_EQ(counter.end(), 0);
}

TEST_F(Served, ARangeStoredWhileItsClientIsStoppedLandsOrFailsAsEver) {
  start(DIRECTED_QUIRKS_AFU, {.fast = true});
  Child client([this] {
    const Pages pages(2);
    pages.protect(1, PROT_READ);
    Context afu = card().attach();
    Queue queue(afu);
    for (const std::size_t page : {0U, 1U}) {
      auto* words = reinterpret_cast<std::uint64_t*>(pages.at(page));
      const std::uint64_t before = afu.statistics().bytes_read;
      const auto job = queue.submit(QuirkJob{{Quirk::Fill, 100, words}});
      eventually([&] { return afu.statistics().bytes_read != before; });
      Child::send_to_parent("submitted");
      const bool failed = job.wait().status == CAPER_JOB_BAD_ADDRESS && next_event(afu).store;
      Child::send_to_parent(failed ? "failed" : std::to_string(std::count(words, words + 200, 1)));
      Child::receive_from_parent();
    }
    return 0;
  });
  Context master = card().attach_master();
  for (const char* outcome : {"100", "failed"}) {
    ASSERT_EQ(client.receive(), "submitted");
    client.stop();
    master.write(kGate, 1);
    EXPECT_TRUE(eventually([&] { return is_stalled(client); }));
    master.write(kGate, 0);
    client.resume();
    EXPECT_EQ(client.receive(), outcome);
    client.send("go on");
  }
}

TEST_F(Served, AnAttachIsNotTimedOutByWhatOthersHaveBooked) {
  start(DIRECTED_QUIRKS_AFU, {.handshake_limit = 2000, .fast = true});
  std::vector<std::uint64_t> words(1 << 20);
  Context busy = card().attach_master();
  Queue queue(busy);
  busy.write(kGate, 1);
  for (int round = 0; round < 5; ++round) {
    const auto job = queue.submit(QuirkJob{{Quirk::Fill, words.size(), words.data()}});
    while (!job.ready()) EXPECT_EQ(card().attach().handle(), 1);
    job.get();
  }
}

TEST_F(Served, AWarningGoesOnlyToTheClientThatItIsAbout) {
  start(DIRECTED_QUIRKS_AFU);
  const auto client = [this](Quirk quirk) {
    return [this, quirk] {
      dup2(STDOUT_FILENO, STDERR_FILENO);
      std::vector<std::uint64_t> words(4096);
      Context afu = card().attach();
      Child::send_to_parent("attached");
      Child::receive_from_parent();
      Queue(afu).submit(QuirkJob{{quirk, 1, words.data()}}).wait();
      afu.detach();
      Child::send_to_parent("done");
      return 0;
    };
  };
  Child bystander(client(Quirk::Add));
  Child culprit(client(Quirk::AbandonWrite));
  for (const Child* child : {&bystander, &culprit}) ASSERT_EQ(child->receive(), "attached");
  EXPECT_THAT(culprit.ask("go"), HasSubstr("it was told to give up"));
  EXPECT_EQ(bystander.ask("go"), "done");
}

TEST_F(Served, AStoppedClientKeepsNobodyFromTheErrorBuffer) {
  start("walk");
  Child client([this] {
    Node endless{&endless, 1};
    Context afu = card().attach();
    Queue queue(afu);
    const auto walk = queue.submit(walk_of(&endless));
    Child::send_to_parent("walking");
    return pause();
  });
  ASSERT_EQ(client.receive(), "walking");
  client.stop();
  ASSERT_TRUE(eventually([&] { return is_stalled(client); }));
  setenv("CAPER_SERVER", socket.c_str(), 1);
  cxl_afu_h* found = cxl_afu_next(nullptr);
  std::uint64_t word = 1;
  EXPECT_EQ(cxl_errinfo_read(found, &word, 0, sizeof word), sizeof word);
  EXPECT_EQ(word, 0);
  cxl_afu_free(found);
}

TEST_F(Served, AClientKilledWithALockAndCommandsOutLeavesNothingToItsHeir) {
  start("puppet");
  alignas(128) static std::array<std::uint64_t, 32> lines;
  Child holder([this] {
    lines[0] = 0x5EC2E7;
    Context afu = card().attach();
    if (insist(afu, Opcode::ReadClLck, lines.data()) != Response::Done) return 1;
    command(afu, Opcode::WriteNa, &lines[16], MmioDrivenAfu::kForEver);
    Child::send_to_parent("holding");
    return pause();
  });
  ASSERT_EQ(holder.receive(), "holding");
  Context bystander = card().attach();
  EXPECT_EQ(insist(bystander, Opcode::ReadClLck, lines.data()), Response::Nlock);
  holder.end(SIGKILL);

  lines[0] = 7;
  Context heir = card().attach();
  EXPECT_EQ(heir.handle(), 0);
  EXPECT_EQ(insist(heir, Opcode::WriteUnlock, lines.data()), Response::Nlock);
  command(heir, Opcode::Restart, lines.data());
  EXPECT_EQ(insist(heir, Opcode::ReadClS, lines.data()), Response::Done);
  EXPECT_EQ(heir.read(MmioDrivenAfu::kData), 7);
  EXPECT_EQ(heir.statistics().cache_hits, 0);
  EXPECT_EQ(insist(heir, Opcode::ReadClLck, lines.data()), Response::Done);
  EXPECT_EQ(lines[16], 0);
  EXPECT_FALSE(heir.wait_event(0s));
}

TEST_F(Served, AnAfuThatNamesAnAbsentContextIsToldOfByName) {
  start("puppet");
  Context first = card().attach();
  Context second = card().attach();
  first.detach();
  EXPECT_EQ(command(second, Opcode::ReadClNa, &second, MmioDrivenAfu::kAsHandleZero),
            Response::Context);
  const Event event = next_event(second);
  EXPECT_EQ(event.code, kViolationError);
  EXPECT_THAT(event.cause, testing::AllOf(HasSubstr("[bad-context]"), HasSubstr("context 0")));
}

TEST_F(Served, AnAfuWithBothModesHasOneAtATime) {
  start("puppet");
  setenv("CAPER_SERVER", socket.c_str(), 1);
  cxl_afu_h* found = cxl_afu_next(nullptr);
  long mode = 0;
  EXPECT_EQ(cxl_get_mode(found, &mode), 0);
  EXPECT_EQ(mode, CXL_MODE_DIRECTED);
  EXPECT_EQ(cxl_set_mode(found, CXL_MODE_DEDICATED), 0);
  cxl_afu_h* dedicated = cxl_afu_open_h(found, CXL_VIEW_DEDICATED);
  EXPECT_EQ(cxl_afu_attach(dedicated, 0), 0);
  for (const cxl_views view : {CXL_VIEW_DEDICATED, CXL_VIEW_SLAVE}) {
    EXPECT_EQ(cxl_afu_open_h(found, view), nullptr);
    EXPECT_EQ(errno, EBUSY);
  }
  cxl_afu_free(dedicated);
  EXPECT_EQ(card().attach().read(MmioDrivenAfu::kData), 0);
  cxl_afu_free(found);
}

}  // namespace
}  // namespace caper::test
