// IBM's simulator puts every function in the node LIBCXL_1. Exporting the later ones there too
// lets a binary that was linked to it run unchanged.
#include "host/api/libcxl/boundary.hpp"

#define CAPER_ALSO_IN_VERSION_1(result, name, parameters, arguments)                 \
  extern "C" __attribute__((visibility("default"))) result pslse_##name parameters { \
    return name arguments;                                                           \
  }                                                                                  \
  __asm__(".symver pslse_" #name "," #name "@LIBCXL_1")

CAPER_ALSO_IN_VERSION_1(int, cxl_get_cr_class, (cxl_afu_h * a, long n, long* v), (a, n, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_get_cr_device, (cxl_afu_h * a, long n, long* v), (a, n, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_get_cr_vendor, (cxl_afu_h * a, long n, long* v), (a, n, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_afu_attach_work, (cxl_afu_h * a, cxl_ioctl_start_work* w), (a, w));
CAPER_ALSO_IN_VERSION_1(int, cxl_event_pending, (cxl_afu_h * a), (a));
CAPER_ALSO_IN_VERSION_1(cxl_ioctl_start_work*, cxl_work_alloc, (), ());
CAPER_ALSO_IN_VERSION_1(int, cxl_work_free, (cxl_ioctl_start_work * w), (w));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_get_amr, (cxl_ioctl_start_work * w, __u64* v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_get_num_irqs, (cxl_ioctl_start_work * w, __s16* v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_get_wed, (cxl_ioctl_start_work * w, __u64* v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_set_amr, (cxl_ioctl_start_work * w, __u64 v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_set_num_irqs, (cxl_ioctl_start_work * w, __s16 v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_set_wed, (cxl_ioctl_start_work * w, __u64 v), (w, v));
