// IBM's simulator puts every function in the node LIBCXL_1. Exporting the later ones there too
// lets a binary that was linked to it run unchanged.
#include "libcxl/boundary.hpp"

#define CAPER_ALSO_IN_VERSION_1(result, name, parameters, arguments)                 \
  extern "C" __attribute__((visibility("default"))) result pslse_##name parameters { \
    return name arguments;                                                           \
  }                                                                                  \
  __asm__(".symver pslse_" #name "," #name "@LIBCXL_1")

using Afu = cxl_afu_h*;
using Work = cxl_ioctl_start_work*;

CAPER_ALSO_IN_VERSION_1(int, cxl_get_cr_class, (Afu a, long n, long* v), (a, n, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_get_cr_device, (Afu a, long n, long* v), (a, n, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_get_cr_vendor, (Afu a, long n, long* v), (a, n, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_afu_attach_work, (Afu a, Work w), (a, w));
CAPER_ALSO_IN_VERSION_1(int, cxl_event_pending, (Afu a), (a));
CAPER_ALSO_IN_VERSION_1(Work, cxl_work_alloc, (), ());
CAPER_ALSO_IN_VERSION_1(int, cxl_work_free, (Work w), (w));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_get_amr, (Work w, __u64* v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_get_num_irqs, (Work w, __s16* v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_get_wed, (Work w, __u64* v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_set_amr, (Work w, __u64 v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_set_num_irqs, (Work w, __s16 v), (w, v));
CAPER_ALSO_IN_VERSION_1(int, cxl_work_set_wed, (Work w, __u64 v), (w, v));
