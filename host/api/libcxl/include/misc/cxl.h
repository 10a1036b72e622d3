/* The structures and constants of Linux's cxl driver that libcxl's interface uses, for systems
 * that lack them. It has the kernel header's guard, so including both is harmless.
 * Caper serves no ioctl; the numbers are here so that programs which mention them compile.
 */
#ifndef _MISC_CXL_H
#define _MISC_CXL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define CXL_MODE_DEDICATED 0x1
#define CXL_MODE_DIRECTED 0x2

#define CXL_START_WORK_AMR 0x1ULL
#define CXL_START_WORK_NUM_IRQS 0x2ULL
#define CXL_START_WORK_ERR_FF 0x4ULL
#define CXL_START_WORK_TID 0x8ULL
#define CXL_START_WORK_ALL 0xFULL

struct cxl_ioctl_start_work {
  __u64 flags, work_element_descriptor, amr;
  __s16 num_interrupts;
  __u16 tid;
  __s32 reserved1;
  __u64 reserved2, reserved3, reserved4, reserved5;
};

#define CXL_AFUID_FLAG_SLAVE 0x1

struct cxl_afu_id {
  __u64 flags;
  __u32 card_id, afu_offset, afu_mode, reserved1;
  __u64 reserved2, reserved3, reserved4, reserved5, reserved6;
};

#define CXL_MAGIC 0xCA
#define CXL_IOCTL_START_WORK _IOW(CXL_MAGIC, 0, struct cxl_ioctl_start_work)
#define CXL_IOCTL_GET_PROCESS_ELEMENT _IOR(CXL_MAGIC, 1, __u32)
#define CXL_IOCTL_GET_AFU_ID _IOR(CXL_MAGIC, 2, struct cxl_afu_id)

#define CXL_READ_MIN_SIZE 4096

enum cxl_event_type {
  CXL_EVENT_RESERVED = 0,
  CXL_EVENT_AFU_INTERRUPT,
  CXL_EVENT_DATA_STORAGE,
  CXL_EVENT_AFU_ERROR,
  CXL_EVENT_AFU_DRIVER
};

struct cxl_event_header {
  __u16 type, size, process_element, reserved1;
};

struct cxl_event_afu_interrupt {
  __u16 flags, irq;
  __u32 reserved1;
};

struct cxl_event_data_storage {
  __u16 flags, reserved1;
  __u32 reserved2;
  __u64 addr, dsisr, reserved3;
};

struct cxl_event_afu_error {
  __u16 flags, reserved1;
  __u32 reserved2;
  __u64 error;
};

struct cxl_event_afu_driver_reserved {
  __u32 data_size;
  __extension__ __u8 data[0];
};

/* As in Linux, a member ends in an empty array, which ISO C++ forbids. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
struct cxl_event {
  struct cxl_event_header header;
  __extension__ union {
    struct cxl_event_afu_interrupt irq;
    struct cxl_event_data_storage fault;
    struct cxl_event_afu_error afu_error;
    struct cxl_event_afu_driver_reserved afu_driver_event;
  };
};
#pragma GCC diagnostic pop

#endif
