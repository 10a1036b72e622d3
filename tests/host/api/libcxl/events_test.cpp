#include <fcntl.h>
#include <poll.h>

#include <csignal>
#include <future>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

bool readable(int fd, int milliseconds = 0) {
  pollfd request{.fd = fd, .events = POLLIN, .revents = 0};
  return poll(&request, 1, milliseconds) == 1;
}

TEST(Events, ComeLowestInterruptFirstThenFaultThenErrorWithRepeatsMerged) {
  Afu afu(Card::Probe);
  EXPECT_FALSE(readable(cxl_afu_fd(afu)));
  afu.command(kWrite, 8);
  afu.command(kRestart, 0);
  for (const unsigned number : {4U, 2U, 4U}) afu.command(kInterrupt, number);
  afu.write(PROBE_END, 0xBAD);

  std::array<char, 200> text{};
  FILE* stream = fmemopen(text.data(), text.size(), "w");
  for (const int size : {16, 16, 40, 24}) {
    EXPECT_TRUE(readable(cxl_afu_fd(afu)));
    EXPECT_EQ(cxl_event_pending(afu), 1);
    cxl_event event = afu.event();
    EXPECT_EQ(event.header.size, size);
    EXPECT_GT(cxl_fprint_event(stream, &event), 0);
  }
  cxl_event unknown{};
  unknown.header = {.type = 9, .size = 8, .process_element = 0, .reserved1 = 0};
  cxl_fprint_event(stream, &unknown);
  fclose(stream);
  EXPECT_STREQ(text.data(),
               "AFU Interrupt 2\nAFU Interrupt 4\nAFU Invalid memory reference: 0x8\n"
               "AFU Error: 0xbad\nCXL Unknown Event 9: 09000800 00000000 \n");
  EXPECT_FALSE(readable(cxl_afu_fd(afu)));
  EXPECT_EQ(cxl_event_pending(afu), 0);
}

TEST(Events, ADescriptorFetchedBeforeAttachPolls) {
  cxl_afu_h* afu = open_card(Card::Probe);
  const int fd = cxl_afu_fd(afu);
  cxl_afu_attach(afu, 0);
  cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN);
  cxl_mmio_write64(afu, PROBE_COUNTDOWN, 100'000);
  EXPECT_TRUE(readable(fd, 120'000));
  cxl_afu_free(afu);
}

TEST(Events, AnExpectedEventIsConsumedEitherWay) {
  Afu afu(Card::Probe);
  cxl_event event{};
  for (const unsigned number : {1U, 2U, 3U, 4U}) afu.command(kInterrupt, number);
  EXPECT_EQ(cxl_read_expected_event(afu, &event, CXL_EVENT_AFU_INTERRUPT, 0), 0);
  EXPECT_EQ(cxl_read_expected_event(afu, &event, CXL_EVENT_AFU_INTERRUPT, 1), -1);
  EXPECT_EQ(cxl_read_expected_event(afu, &event, CXL_EVENT_AFU_ERROR, 0), -1);
  EXPECT_EQ(cxl_read_expected_event(afu, &event, CXL_EVENT_AFU_INTERRUPT, 4), 0);
}

TEST(Events, ANonBlockingReadFailsAndMarksTheEvent) {
  const Afu afu(Card::Probe);
  fcntl(cxl_afu_fd(afu), F_SETFL, O_NONBLOCK);
  cxl_event event{};
  EXPECT_FAILS(cxl_read_event(afu, &event), EAGAIN);
  EXPECT_EQ(event.header.type, 0xFFFF);
  EXPECT_FAILS(cxl_fprint_event(stderr, &event), ENODATA);
}

TEST(Events, ASignalInterruptsARead) {
  const Afu afu(Card::Probe);
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigaction(SIGUSR1, &action, nullptr);
  const std::jthread sender([reader = pthread_self()](const std::stop_token& stop) {
    eventually([&] { return pthread_kill(reader, SIGUSR1) != 0 || stop.stop_requested(); });
  });
  cxl_event event{};
  EXPECT_FAILS(cxl_read_event(afu, &event), EINTR);
}

TEST(Events, FreeingTheHandleReleasesBlockedReaders) {
  const Afu afu(Card::Probe);
  const auto read = [&afu] {
    cxl_event event{};
    return cxl_read_event(afu, &event) == 0 ? 0 : errno;
  };
  std::array readers{std::async(std::launch::async, read), std::async(std::launch::async, read)};
  EXPECT_EQ(readers[1].wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  cxl_afu_free(afu);
  for (auto& reader : readers) EXPECT_THAT(reader.get(), testing::AnyOf(EIO, EINVAL));
}

TEST(Events, AThreadWithACancellationPendingCanStillFree) {
  const Afu afu(Card::Probe);
  std::jthread([&afu] {
    pthread_cancel(pthread_self());
    cxl_afu_free(afu);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }).join();
  EXPECT_EQ(cxl_afu_opened(Afu(Card::Probe)), 1);
}

TEST(Events, OnlyTheAttachingThreadMayWaitOnAWord) {
  Afu afu(Card::Probe);
  __u64 word = 0;
  std::jthread([&] { EXPECT_FAILS(cxl_afu_host_thread_wait(afu, &word), EPERM); }).join();
  afu.write(PROBE_DATA, 5);
  afu.write(PROBE_ADDRESS, address_of(&word));
  afu.write(PROBE_COMMAND, kWrite | 8 << 16);
  EXPECT_EQ(cxl_afu_host_thread_wait(afu, &word), 0);
  EXPECT_EQ(word, 5U);
}

TEST(AfuErrors, TheEventAndTheReasonBothArrive) {
  Afu afu(Card::Probe);
  afu.write(PROBE_END, 0x6867'6665'6463'6261);
  EXPECT_EQ(afu.event().afu_error.error, 0x6867'6665'6463'6261U);
  std::size_t size = 0;
  std::string text(13, '?');
  EXPECT_EQ(cxl_errinfo_size(afu, &size), 0);
  EXPECT_EQ(size, 4096U);
  EXPECT_EQ(cxl_errinfo_read(afu, text.data(), 3, text.size()), 13);
  EXPECT_EQ(text, "defgha reason");
  EXPECT_EQ(cxl_errinfo_read(afu, text.data(), 4090, text.size()), 6);
  EXPECT_EQ(cxl_errinfo_read(afu, text.data(), 5000, text.size()), 0);
}

TEST(AfuErrors, AViolationIsAnsweredAsOnACardAndRaisesAnEvent) {
  Afu afu(Card::Probe);
  EXPECT_EQ(afu.command(kInterrupt, 5), kFailed);
  EXPECT_EQ(afu.event().afu_error.error, 0xCA9E'0000'0000'0001);
  alignas(128) std::array<std::uint64_t, 2> words{};
  afu.write(PROBE_DATA, 1);
  afu.write(PROBE_ACTION, PROBE_BREAK_DATA_PARITY);
  EXPECT_EQ(afu.command(kWrite, address_of(&words[1])), kDone);
  EXPECT_EQ(afu.command(kWrite, address_of(words.data())), kDerror);
  EXPECT_THAT(words, testing::ElementsAre(1, 1)) << "a card writes the bad data all the same";
}

TEST(AfuErrors, RtlThatEndsTheSimulationSparesTheProgramAndCanBeOpenedAgain) {
  for (const probe_action action : {PROBE_FATAL, PROBE_STOP, PROBE_FINISH_TWICE, PROBE_OSCILLATE}) {
    SCOPED_TRACE(action);
    Afu afu(Card::Probe);
    cxl_mmio_write64(afu, PROBE_ACTION, action);
    EXPECT_EQ(afu.event().afu_error.error, 0xCA9E'0000'0000'0002);
    cxl_event event{};
    __u64 word = 0;
    EXPECT_FAILS(cxl_read_event(afu, &event), EIO);
    EXPECT_FAILS(cxl_event_pending(afu), EIO);
    EXPECT_FAILS(cxl_mmio_write64(afu, PROBE_SCRATCH, 0), EIO);
    EXPECT_FAILS(cxl_afu_host_thread_wait(afu, &word), EIO);
  }
}

}  // namespace
}  // namespace caper::test
