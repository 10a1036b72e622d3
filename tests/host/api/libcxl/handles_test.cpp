#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

using testing::ElementsAre;

TEST(Handles, EnumerationNamesEveryCardAndEndsWithErrnoZero) {
  std::vector<std::string> names;
  cxl_adapter_h* adapter = nullptr;
  cxl_afu_h* afu = nullptr;
  cxl_for_each_adapter(adapter) {
    cxl_for_each_adapter_afu(adapter, afu) {
      names.push_back(std::string(cxl_adapter_dev_name(adapter)) + "/" + cxl_afu_dev_name(afu));
      EXPECT_EQ(cxl_afu_opened(afu), 0);
      errno = EIO;
    }
  }
  EXPECT_EQ(errno, 0);
  EXPECT_THAT(names, ElementsAre("card0/afu0.0", "card1/afu1.0", "card2/afu2.0", "card3/afu3.0",
                                 "card4/afu4.0", "card5/afu5.0", "card6/afu6.0"));
}

TEST(Handles, ADedicatedAfuHasOneViewAndOneOpener) {
  cxl_afu_h* listed = cxl_afu_next(nullptr);
  EXPECT_NULL(cxl_afu_open_h(listed, CXL_VIEW_MASTER), ENODEV);
  EXPECT_FAILS(cxl_afu_attach(listed, 0), EINVAL);
  EXPECT_FAILS(cxl_mmio_map(listed, 0), ENODEV);
  EXPECT_EQ(cxl_afu_fd(listed), -1);
  cxl_afu_h* afu = cxl_afu_open_h(listed, CXL_VIEW_DEDICATED);
  EXPECT_STREQ(cxl_afu_dev_name(afu), "afu0.0d");
  EXPECT_EQ(cxl_afu_opened(afu), 1);
  EXPECT_EQ(cxl_afu_get_process_element(afu), 0);
  EXPECT_NULL(open_card(Card::Probe), EBUSY);
  EXPECT_FAILS(cxl_set_mode(listed, CXL_MODE_DEDICATED), EBUSY);
  cxl_afu_free(afu);
  EXPECT_EQ(cxl_set_mode(listed, CXL_MODE_DEDICATED), 0);
  EXPECT_FAILS(cxl_set_mode(listed, CXL_MODE_DIRECTED), EINVAL);
  cxl_afu_free(listed);
}

TEST(Handles, PathsAreCheckedAndLinksFollowed) {
  EXPECT_NULL(open_path("/dev/cxl/afu7.0d"), ENOENT);
  EXPECT_NULL(open_path("/dev/cxl/afu0.0m"), ENOENT);
  EXPECT_NULL(open_path(""), ENOENT);
  EXPECT_NULL(open_path("/dev/null"), ENODEV);
  EXPECT_NULL(cxl_afu_open_dev(nullptr), EINVAL);
  const std::string link = testing::TempDir() + "afu-link-" + std::to_string(getpid());
  std::filesystem::create_symlink("/dev/cxl/afu1.0d", link);
  cxl_afu_h* afu = open_path(link);
  std::filesystem::remove(link);
  EXPECT_STREQ(cxl_afu_dev_name(afu), "afu1.0d");
  cxl_afu_free(afu);
}

TEST(Handles, ADescriptorGivesAnotherHandleOnTheSameContext) {
  EXPECT_NULL(cxl_afu_fd_to_h(-1), EBADF);
  EXPECT_NULL(cxl_afu_fd_to_h(STDERR_FILENO), ENODEV);
  Afu first(Card::Probe);
  first.write(PROBE_SCRATCH, 42);
  const int copy = dup(cxl_afu_fd(first));
  cxl_afu_h* second = cxl_afu_fd_to_h(copy);
  cxl_afu_free(first);
  std::uint64_t value = 0;
  EXPECT_EQ(cxl_afu_fd(second), copy);
  EXPECT_EQ(cxl_mmio_map(second, CXL_MMIO_BIG_ENDIAN), 0);
  EXPECT_EQ(cxl_mmio_read64(second, PROBE_SCRATCH, &value), 0);
  EXPECT_EQ(value, 42U);
  cxl_afu_free(second);
  EXPECT_FAILS(fcntl(copy, F_GETFD), EBADF);
}

TEST(Handles, CallsBeforeAttachAndTwiceFail) {
  cxl_afu_h* afu = open_card(Card::Probe);
  std::uint64_t value = 0;
  __u64 word = 0;
  cxl_event event{};
  EXPECT_FAILS(cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN), EIO);
  EXPECT_FAILS(cxl_mmio_read64(afu, 0, &value), EINVAL);
  EXPECT_FAILS(cxl_mmio_write32(afu, 0, 1), EINVAL);
  EXPECT_FAILS(cxl_mmio_unmap(afu), EINVAL);
  EXPECT_FAILS(cxl_read_event(afu, &event), EIO);
  EXPECT_FAILS(cxl_afu_host_thread_wait(afu, &word), EPERM);
  EXPECT_EQ(cxl_event_pending(afu), 0);
  EXPECT_EQ(cxl_afu_attach(afu, 0), 0);
  EXPECT_FAILS(cxl_afu_attach(afu, 0), EIO);
  EXPECT_FAILS(cxl_mmio_map(afu, 4), ENODEV);
  EXPECT_EQ(cxl_mmio_map(afu, 0), 0);
  EXPECT_EQ(cxl_mmio_unmap(afu), 0);
  EXPECT_FAILS(cxl_mmio_unmap(afu), EINVAL);
  cxl_afu_free(afu);
}

TEST(Handles, CallsOnANullOrFreedHandleFail) {
  cxl_afu_h* freed = Afu(Card::Probe);
  const Afu successor(Card::Probe);
  for (cxl_afu_h* afu : {freed, static_cast<cxl_afu_h*>(nullptr)}) {
    cxl_afu_free(afu);
    std::uint64_t value = 0;
    long attribute = 0;
    cxl_event event{};
    EXPECT_FAILS(cxl_afu_attach(afu, 0), EINVAL);
    EXPECT_FAILS(cxl_afu_opened(afu), EINVAL);
    EXPECT_FAILS(cxl_afu_fd(afu), EINVAL);
    EXPECT_FAILS(cxl_mmio_map(afu, 0), EINVAL);
    EXPECT_FAILS(cxl_mmio_read64(afu, 0, &value), EINVAL);
    EXPECT_FAILS(cxl_event_pending(afu), EINVAL);
    EXPECT_FAILS(cxl_read_event(afu, &event), EINVAL);
    EXPECT_FAILS(cxl_errinfo_read(afu, &value, 0, 8), EINVAL);
    EXPECT_FAILS(cxl_get_mmio_size(afu, &attribute), EINVAL);
    EXPECT_NULL(cxl_afu_dev_name(afu), EINVAL);
  }
  EXPECT_EQ(cxl_afu_opened(successor), 1);
}

TEST(Handles, ReopeningLeaksNoDescriptorOrThread) {
  const auto count = [](const char* directory) {
    return std::distance(std::filesystem::directory_iterator(directory), {});
  };
  cxl_afu_free(open_card(Card::Probe));
  const auto before = std::pair(count("/proc/self/fd"), count("/proc/self/task"));
  for (int round = 0; round < 100; ++round) Afu(Card::Probe).read(PROBE_SCRATCH);
  EXPECT_EQ(std::pair(count("/proc/self/fd"), count("/proc/self/task")), before);
}

TEST(Work, SettersKeepTheFlagsInStep) {
  cxl_ioctl_start_work* work = cxl_work_alloc();
  __u64 word = 0;
  __s16 interrupts = 0;
  EXPECT_EQ(cxl_work_set_wed(work, 77) + cxl_work_get_wed(work, &word), 0);
  EXPECT_EQ(word, 77U);
  EXPECT_EQ(cxl_work_set_amr(work, 5) + cxl_work_get_amr(work, &word), 0);
  EXPECT_EQ(word, 5U);
  EXPECT_EQ(cxl_work_set_num_irqs(work, 9) + cxl_work_get_num_irqs(work, &interrupts), 0);
  EXPECT_EQ(interrupts, 9);
  cxl_work_enable_wait(work);
  EXPECT_EQ(work->flags, 11U);
  cxl_work_set_amr(work, 0);
  cxl_work_set_num_irqs(work, -1);
  cxl_work_disable_wait(work);
  EXPECT_EQ(work->flags, 0U);
  EXPECT_EQ(cxl_work_free(work), 0);
  EXPECT_FAILS(cxl_work_free(nullptr), EINVAL);
}

TEST(Work, AttachChecksItAndPassesItOn) {
  cxl_afu_h* afu = open_card(Card::Probe);
  cxl_ioctl_start_work work{};
  work.flags = 16;
  EXPECT_FAILS(cxl_afu_attach_work(afu, &work), EINVAL);
  work.flags = CXL_START_WORK_TID;
  work.reserved3 = 1;
  EXPECT_FAILS(cxl_afu_attach_work(afu, &work), EINVAL);
  EXPECT_FAILS(cxl_afu_attach_full(afu, 0, 3, 0), EINVAL);
  EXPECT_FAILS(cxl_afu_attach_full(afu, 0, 2038, 0), EINVAL);
  work.reserved3 = 0;
  work.work_element_descriptor = 0xFEDC'BA98'7654'3210;
  ASSERT_EQ(cxl_afu_attach_work(afu, &work), 0);
  __u16 tid = 0;
  std::uint64_t wed = 0;
  cxl_work_get_tid(&work, &tid);
  cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN);
  cxl_mmio_read64(afu, PROBE_JOB_ADDRESS, &wed);
  EXPECT_EQ(tid, static_cast<__u16>(gettid()));
  EXPECT_EQ(wed, work.work_element_descriptor);
  cxl_afu_free(afu);
}

template <typename Handle>
long attribute(int (*get)(Handle*, long*), Handle* handle) {
  long value = -1;
  return get(handle, &value) == 0 ? value : -errno;
}

TEST(Attributes, OfAnAfuComeFromItsDescriptor) {
  cxl_afu_h* afu = cxl_afu_next(nullptr);
  EXPECT_EQ(attribute(cxl_get_api_version, afu), 1);
  EXPECT_EQ(attribute(cxl_get_api_version_compatible, afu), 1);
  EXPECT_EQ(attribute(cxl_get_irqs_min, afu), 4);
  EXPECT_EQ(attribute(cxl_get_mmio_size, afu), 64 << 20);
  EXPECT_EQ(attribute(cxl_get_mode, afu), CXL_MODE_DEDICATED);
  EXPECT_EQ(attribute(cxl_get_modes_supported, afu), CXL_MODE_DEDICATED);
  EXPECT_EQ(attribute(cxl_get_pp_mmio_len, afu), -ENODEV);
  EXPECT_EQ(attribute(cxl_get_pp_mmio_off, afu), -ENODEV);
  std::array<long, 3> record{};
  cxl_get_cr_vendor(afu, 0, record.data());
  cxl_get_cr_device(afu, 0, &record[1]);
  cxl_get_cr_class(afu, 0, &record[2]);
  EXPECT_THAT(record, ElementsAre(0x1014, 0x0632, 0x123456));
  EXPECT_FAILS(cxl_get_cr_vendor(afu, 1, record.data()), ENODEV);
  EXPECT_FAILS(cxl_get_cr_vendor(afu, -1, record.data()), ENODEV);
  char* path = nullptr;
  EXPECT_FAILS(cxl_afu_sysfs_pci(afu, &path), ENOTSUP);

  EXPECT_FAILS(cxl_set_irqs_max(afu, 3), EINVAL);
  EXPECT_FAILS(cxl_set_irqs_max(afu, 2038), EINVAL);
  for (const long most : {4, 2037}) {
    EXPECT_EQ(cxl_set_irqs_max(afu, most), 0);
    EXPECT_EQ(attribute(cxl_get_irqs_max, afu), most);
  }
  cxl_prefault_mode mode = CXL_PREFAULT_MODE_NONE;
  EXPECT_EQ(cxl_set_prefault_mode(afu, CXL_PREFAULT_MODE_ALL) + cxl_get_prefault_mode(afu, &mode),
            0);
  EXPECT_EQ(mode, CXL_PREFAULT_MODE_ALL);
  EXPECT_FAILS(cxl_set_prefault_mode(afu, static_cast<cxl_prefault_mode>(3)), EINVAL);
  cxl_afu_free(afu);
}

TEST(Attributes, OfAnAdapterAreThoseOfACapi1Card) {
  cxl_adapter_h* adapter = cxl_adapter_next(nullptr);
  std::array<long, 2> version{};
  cxl_get_caia_version(adapter, version.data(), &version[1]);
  EXPECT_THAT(version, ElementsAre(1, 0));
  std::array<cxl_image, 2> images{CXL_IMAGE_FACTORY, CXL_IMAGE_USER};
  cxl_get_image_loaded(adapter, images.data());
  EXPECT_THAT(images, ElementsAre(CXL_IMAGE_USER, CXL_IMAGE_USER)) << "no long is stored";
  for (const auto get : {cxl_get_base_image, cxl_get_psl_revision, cxl_get_psl_timebase_synced,
                         cxl_get_tunneled_ops_supported}) {
    EXPECT_EQ(attribute(get, adapter), 0);
  }
  cxl_adapter_free(adapter);
  EXPECT_EQ(attribute(cxl_get_base_image, adapter), -EINVAL);
}

}  // namespace
}  // namespace caper::test
