// Directed mode in one process.
#include <libcxl.h>

#include <list>

#include "tests/host/api/support.hpp"

namespace caper::test {
namespace {

struct Tenant {
  Tenant(const Card& card, std::uint64_t value, std::size_t length)
      : nodes(length), afu(card.attach()) {
    for (Node& node : nodes) node = {&node == &nodes.back() ? nullptr : &node + 1, value};
  }

  std::vector<Node> nodes;
  Context afu;
  Queue queue{afu, {.depth = 4, .completion = Completion::Interrupt}};
};

TEST(Directed, TwinsServeManyContextsThatComeAndGoUnderChaosToo) {
  std::vector<Twin> twins = twins_of("walk-directed");
  for (std::uint64_t seed = 0; seed < 4; ++seed)
    twins.push_back({twins[seed % 2].afu, {.chaos_seed = seed}});
  for (const Twin& twin : twins) {
    SCOPED_TRACE(twin.afu);
    const Card card(twin.afu, twin.options);
    EXPECT_EQ(card.descriptor().contexts, 128);
    std::list<Tenant> tenants;
    for (unsigned i = 0; i < 6; ++i)
      EXPECT_EQ(tenants.emplace_back(card, i + 1, 20 + i).afu.handle(), i);
    for (unsigned round = 0; round < 3; ++round) {
      std::vector<Future<caper_walk_job>> walks;
      for (Tenant& tenant : tenants)
        walks.push_back(tenant.queue.submit(walk_of(tenant.nodes.data())));
      tenants.pop_front();
      auto walk = walks.begin();
      for (Tenant& tenant : tenants)
        EXPECT_EQ((++walk)->get().sum, tenant.nodes.size() * tenant.nodes[0].value);
      EXPECT_EQ(tenants.emplace_back(card, 100, 9).afu.handle(), round);
    }
  }
}

TEST(Directed, AContextCountsOnlyItsOwnWorkAndHearsOnlyOfItsOwnFaults) {
  for (const Twin& twin : twins_of("walk-directed")) {
    const Card card(twin.afu, twin.options);
    Tenant careful(card, 1, 50);
    Tenant careless(card, 1, 500);
    careless.nodes.back().next = reinterpret_cast<const Node*>(4096);
    const auto bad = careless.queue.submit(walk_of(careless.nodes.data()));
    EXPECT_EQ(careful.queue.submit(walk_of(careful.nodes.data())).get().count, 50);
    EXPECT_EQ(bad.wait().fault_address, 4096);
    EXPECT_EQ(next_event(careless.afu).kind, Event::Kind::Fault);
    EXPECT_FALSE(careful.afu.wait_event(0s));
    // Its element, its job, its nodes, its status and its interrupt.
    EXPECT_EQ(careful.afu.statistics().commands, 54) << twin.afu;
    EXPECT_EQ(careful.afu.statistics().faults, 0);
    EXPECT_EQ(careless.afu.statistics().faults, 1);
  }
}

TEST(Directed, ASlaveReachesItsWindowAndAMasterAllOfThem) {
  const Card card(DIRECTED_QUIRKS_AFU);
  Context first = card.attach();
  Context master = card.attach_master();
  Context third = card.attach();
  third.write(kAddend, 7);
  EXPECT_EQ(first.read(kAddend), 0);
  EXPECT_EQ(third.read(kOwnHandle), 2);
  EXPECT_THROW(static_cast<void>(first.read(Register<std::uint64_t>{0x10000})),
               std::invalid_argument);
  EXPECT_EQ(master.read(kAttaches), 3);
  EXPECT_EQ(master.read(Register<std::int32_t>{0x2020000 + kAddend.offset}), 7);
  EXPECT_EQ(Queue(master).submit(QuirkJob{{Quirk::Add, 5}}).get().results, 5);

  const Context last = card.attach();
  EXPECT_THROW(static_cast<void>(card.attach()), BusyError);
  third.detach();
  EXPECT_EQ(card.attach().read(kAddend), 0);
  EXPECT_THROW(static_cast<void>(Card("walk").attach_master()), OpenError);
}

TEST(Directed, AnErrorEndsItsOwnContextAndSwapsOfSeveralLoseNothing) {
  for (const CardOptions& options :
       {CardOptions{}, CardOptions{.speed = Speed::Fast}, CardOptions{.chaos_seed = 1}}) {
    const Card card(DIRECTED_QUIRKS_AFU, options);
    OwnLine<std::uint64_t> total;
    std::array afus{card.attach(), card.attach(), card.attach()};
    std::array queues{Queue(afus[0]), Queue(afus[1]), Queue(afus[2])};
    const std::array counting{queues[0].submit(QuirkJob{{Quirk::Increment, 40, &total.value}}),
                              queues[2].submit(QuirkJob{{Quirk::Increment, 40, &total.value}})};
    EXPECT_THAT(
        thrown_by<AfuError>([&] { queues[1].submit(QuirkJob{{Quirk::Throw}}).get(); }).cause(),
        testing::AllOf(HasSubstr("context 1"), HasSubstr("out of tea")));
    for (const auto& job : counting) job.get();
    EXPECT_EQ(total.value, 80);
  }
}

TEST(Directed, ALongRangeTakesTurnsWithOtherContextsAtEitherSpeed) {
  std::vector<double> cycles;
  for (const Speed speed : {Speed::Timed, Speed::Fast}) {
    const Card card(DIRECTED_QUIRKS_AFU, {.speed = speed});
    std::vector<std::uint64_t> many(500'001);
    std::vector<std::uint64_t> few(1000);
    std::array afus{card.attach_master(), card.attach(), card.attach()};
    std::array queues{Queue(afus[0]), Queue(afus[1]), Queue(afus[2])};
    const std::array jobs{queues[0].submit(QuirkJob{{Quirk::Fill, many.size() - 1, many.data()}}),
                          queues[1].submit(QuirkJob{{Quirk::Fill, few.size(), few.data()}}),
                          queues[2].submit(QuirkJob{{Quirk::Fill, 1, few.data()}})};
    afus[0].write(kGate, 1);
    const std::uint64_t longest = jobs[0].get().results;
    EXPECT_LT(std::max(jobs[1].get().results, jobs[2].get().results), longest / 4);
    EXPECT_EQ(std::ranges::find(many, 0), many.end() - 1);
    cycles.push_back(static_cast<double>(longest));
  }
  EXPECT_NEAR(cycles[1] / cycles[0], 1, 0.1);
}

TEST(Directed, NoContextUsesUpTheClock) {
  const Card card(DIRECTED_QUIRKS_AFU);
  Context afu = card.attach();
  Queue queue(afu);
  queue.submit(QuirkJob{{Quirk::Add, 1ULL << 40}}).get();
  EXPECT_THAT(
      thrown_by<AfuError>([&] { queue.submit(QuirkJob{{Quirk::Add, 1ULL << 61}}).get(); }).cause(),
      HasSubstr("2^40"));
}

TEST(Directed, LibcxlHasMasterAndSlaveDevices) {
  setenv("CAPER_AFU", rtl("walk-directed").c_str(), 1);
  std::string path = "/dev/cxl/afu0.0d";
  EXPECT_EQ(cxl_afu_open_dev(path.data()), nullptr);
  EXPECT_EQ(errno, ENOENT);
  path.back() = 'm';
  cxl_afu_h* master = cxl_afu_open_dev(path.data());
  cxl_afu_h* slave = cxl_afu_open_h(master, CXL_VIEW_SLAVE);
  EXPECT_STREQ(cxl_afu_dev_name(slave), "afu0.0s");
  EXPECT_EQ(cxl_afu_get_process_element(slave), 1);
  const auto ask = [](auto get, cxl_afu_h* afu) {
    long value = 0;
    return get(afu, &value) == 0 ? value : -errno;
  };
  EXPECT_EQ(ask(cxl_get_mode, slave), CXL_MODE_DIRECTED);
  EXPECT_EQ(ask(cxl_get_mmio_size, slave), 0x10000);
  EXPECT_EQ(ask(cxl_get_mmio_size, master), 0x4000000);
  EXPECT_EQ(ask(cxl_get_pp_mmio_off, master), 0x2000000);
  EXPECT_EQ(ask(cxl_get_pp_mmio_len, master), 0x10000);
  EXPECT_EQ(ask(cxl_get_pp_mmio_len, slave), -ENODEV);

  const Node node{nullptr, 42};
  caper_walk_job job = walk_of(&node);
  job.flags = CAPER_JOB_FLAG_INTERRUPT;
  ASSERT_EQ(cxl_afu_attach_full(master, 0, 2037, 0), 0);
  EXPECT_EQ(cxl_afu_attach(slave, address_of(&job)), -1);
  EXPECT_EQ(errno, ENOSPC);
  cxl_afu_free(master);
  ASSERT_EQ(cxl_afu_attach(slave, address_of(&job)), 0);
  cxl_event event{};
  ASSERT_EQ(cxl_read_event(slave, &event), 0);
  EXPECT_EQ(event.header.process_element, 1);
  EXPECT_EQ(job.sum, 42);
  std::uint64_t finished = 0;
  ASSERT_EQ(cxl_mmio_map(slave, CXL_MMIO_BIG_ENDIAN), 0);
  EXPECT_EQ(cxl_mmio_read64(slave, 0x10000, &finished), -1);
  EXPECT_EQ(cxl_mmio_read64(slave, CAPER_REGISTER_FINISHED, &finished), 0);
  EXPECT_EQ(finished, 1);
  cxl_afu_free(slave);
}

}  // namespace
}  // namespace caper::test
