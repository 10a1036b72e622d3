#include <dlfcn.h>

#include <sstream>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

TEST(Abi, AllSixtySixFunctionsHaveIbmsVersions) {
  const std::vector<std::pair<const char*, const char*>> nodes{
      {"LIBCXL_1",
       "adapter_next adapter_dev_name adapter_free adapter_afu_next afu_next afu_dev_name "
       "afu_open_dev afu_open_h afu_fd_to_h afu_free afu_opened afu_attach afu_attach_full afu_fd "
       "afu_get_process_element afu_sysfs_pci get_api_version get_api_version_compatible "
       "get_irqs_max set_irqs_max get_irqs_min get_mmio_size get_mode set_mode "
       "get_modes_supported get_prefault_mode set_prefault_mode get_pp_mmio_len get_pp_mmio_off "
       "get_base_image get_caia_version get_image_loaded get_psl_revision read_event "
       "read_expected_event fprint_event fprint_unknown_event mmio_map mmio_unmap mmio_ptr "
       "mmio_write64 mmio_read64 mmio_write32 mmio_read32 mmio_install_sigbus_handler "
       "errinfo_size errinfo_read"},
      {"LIBCXL_1.1", "get_cr_class get_cr_device get_cr_vendor"},
      {"LIBCXL_1.2",
       "afu_attach_work work_alloc work_free work_get_amr work_get_num_irqs work_get_wed "
       "work_set_amr work_set_num_irqs work_set_wed event_pending"},
      {"LIBCXL_1.4", "get_psl_timebase_synced"},
      {"LIBCXL_1.6", "afu_host_thread_wait work_disable_wait work_enable_wait work_get_tid"},
      {"LIBCXL_1.7", "get_tunneled_ops_supported"}};
  int functions = 0;
  for (const auto& [node, names] : nodes) {
    std::istringstream words(names);
    for (std::string word; words >> word; ++functions) {
      const std::string name = "cxl_" + word;
      void* versioned = dlvsym(RTLD_DEFAULT, name.c_str(), node);
      EXPECT_NE(versioned, nullptr) << name;
      EXPECT_EQ(versioned, dlsym(RTLD_DEFAULT, name.c_str())) << name;
      if (std::string_view(node) <= "LIBCXL_1.2") {
        EXPECT_NE(dlvsym(RTLD_DEFAULT, name.c_str(), "LIBCXL_1"), nullptr)
            << "as in PSLSE: " << name;
      }
    }
  }
  EXPECT_EQ(functions, 66);
}

TEST(Abi, StructuresHaveTheKernelsLayout) {
  EXPECT_EQ(sizeof(cxl_ioctl_start_work), 64U);
  EXPECT_EQ(offsetof(cxl_ioctl_start_work, work_element_descriptor), 8U);
  EXPECT_EQ(offsetof(cxl_ioctl_start_work, num_interrupts), 24U);
  EXPECT_EQ(offsetof(cxl_ioctl_start_work, tid), 26U);
  EXPECT_EQ(sizeof(cxl_afu_id), 64U);
  EXPECT_EQ(sizeof(cxl_event), 40U);
  EXPECT_EQ(offsetof(cxl_event, irq.irq), 10U);
  EXPECT_EQ(offsetof(cxl_event, fault.addr), 16U);
  EXPECT_EQ(offsetof(cxl_event, fault.dsisr), 24U);
  EXPECT_EQ(offsetof(cxl_event, afu_error.error), 16U);
  EXPECT_EQ(offsetof(cxl_event, afu_driver_event.data), 12U);
}

}  // namespace
}  // namespace caper::test
