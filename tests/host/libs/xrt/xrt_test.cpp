#include <experimental/xrt_ip.h>
#include <experimental/xrt_queue.h>
#include <gmock/gmock.h>
#include <xrt/xrt_kernel.h>

namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

#define EXPECT_SAYS(call, text) \
  EXPECT_THAT([&] { call; }, testing::ThrowsMessage<std::exception>(HasSubstr(text)))

const bool kAfusChosen =
    setenv("CAPER_AFU", TEST_AFUS "/scale.afu:" TEST_AFUS "/chain.afu", 1) == 0;

class Xrt : public testing::Test {
 protected:
  xrt::bo buffer_of(const std::vector<int>& words) {
    xrt::bo buffer(device, words.size() * sizeof(int), 0);
    buffer.write(words.data());
    return buffer;
  }
  static std::vector<int> words_of(xrt::bo buffer) {
    std::vector<int> words(buffer.size() / sizeof(int));
    buffer.read(words.data());
    return words;
  }

  xrt::device device{0};
  xrt::uuid uuid = device.load_xclbin("absent.xclbin");
};

TEST_F(Xrt, AnXclbinDescribesTheDesigns) {
  const xrt::xclbin xclbin("absent.xclbin");
  ASSERT_EQ(xclbin.get_kernels().size(), 2U);
  const xrt::xclbin::ip scale = xclbin.get_kernels()[0].get_cus().at(0);
  EXPECT_EQ(scale.get_name(), "scale:scale_1");
  EXPECT_EQ(scale.get_args().at(1).get_offset(), 0x1cU);
  EXPECT_EQ(scale.get_arg(1).get_mems().size(), 1U);
  EXPECT_EQ(xclbin.get_ip("chain:chain_1").get_control_type(),
            xrt::xclbin::ip::control_type::chain);
  EXPECT_EQ(xclbin.get_uuid(), uuid);
  EXPECT_EQ(device.get_info<xrt::info::device::max_clock_frequency_mhz>(), 250U);
}

TEST_F(Xrt, RunsQueueUpOnSubBuffersAndCallBack) {
  xrt::kernel scale(device, uuid, "scale:{scale_1}");
  const xrt::bo whole = buffer_of({1, 2, 3, 4});
  const xrt::bo half(whole, 8, 8);
  scale(whole, whole, 4, 10);
  xrt::run run(scale);
  EXPECT_EQ(run.state(), ERT_CMD_STATE_NEW);
  std::promise<ert_cmd_state> called;
  run.add_callback(
      ERT_CMD_STATE_COMPLETED,
      [&](const void*, ert_cmd_state state, void*) { called.set_value(state); }, nullptr);
  run.set_arg("factor", std::int64_t{-1});
  run(half, half, std::size_t{2});
  EXPECT_EQ(called.get_future().get(), ERT_CMD_STATE_COMPLETED);
  EXPECT_THAT(words_of(whole), ElementsAre(10, 20, -30, -40));
  xrt::bo copy = buffer_of({0, 0, 0});
  xrt::queue().enqueue([&] { copy.copy(whole, 8, 4, 4); }).wait();
  EXPECT_THAT(words_of(copy), ElementsAre(0, 20, -30));
}

TEST_F(Xrt, AChainTimesOutAndThenReachesTheProgramsOwnMemory) {
  xrt::kernel chain(device, uuid, "chain");
  int own = 0;
  xrt::bo buffer(device, &own, sizeof own, 0);
  chain.write_register(0x2c, 1);
  xrt::run run = chain(buffer, nullptr, 5);
  EXPECT_EQ(run.wait(1ms), ERT_CMD_STATE_TIMEOUT);
  EXPECT_EQ(run.state(), ERT_CMD_STATE_RUNNING);
  EXPECT_SAYS(run.start(), "before it has finished");
  chain.write_register(0x2c, 0);
  EXPECT_EQ(run.wait(), ERT_CMD_STATE_COMPLETED);
  buffer.sync(XCL_BO_SYNC_BO_FROM_DEVICE);
  EXPECT_EQ(own, 5);
}

TEST_F(Xrt, AnIpInterruptsAndReportsAFault) {
  xrt::ip ip(device, uuid, "another_name");
  xrt::ip::interrupt interrupt = ip.create_interrupt_notify();
  EXPECT_EQ(interrupt.wait(1ms), std::cv_status::timeout);
  for (const std::uint32_t offset : {0x04U, 0x08U, 0x00U}) ip.write_register(offset, 1);
  interrupt.wait();
  EXPECT_EQ(ip.read_register(0x00), 6U);
  for (const std::uint32_t offset : {0x28U, 0x00U}) ip.write_register(offset, 1);
  EXPECT_SAYS(while (ip.read_register(0x00) != 6){}, "0x0");
}

TEST_F(Xrt, SaysWhatIsWrong) {
  xrt::kernel scale(device, uuid, "scale");
  xrt::bo words = buffer_of({1, 2});
  EXPECT_SAYS(scale(words, words, 2), "factor (index 3) has not been set");
  EXPECT_SAYS(scale(words, words, 2, 3, 4), "takes 4 arguments");
  EXPECT_SAYS(scale(words, words, 2, 3.5), "does not fit");
  EXPECT_SAYS(scale(-1, words, 2, 3), "may be negative");
  EXPECT_SAYS(scale(words, words, 2000, 3).wait(), "m_axi");
  EXPECT_SAYS(xrt::bo(words, 8, 4), "doesn't fit");
  EXPECT_SAYS(words.export_buffer(), "xrt::bo::export_buffer is not supported");
  EXPECT_SAYS(xrt::run().start(), "xrt::run is empty");
  const xrt::kernel second(device, uuid, "second");
  EXPECT_SAYS(xrt::kernel(device, uuid, "third"), "no design is left for the kernel third");
}

}  // namespace
