/* For libcxl programs: memory that a design with narrow AXI masters can reach. These are Caper's
 * own, and no part of IBM's libcxl. Any thread may call them. */
#ifndef CAPER_ALLOCATE_H
#define CAPER_ALLOCATE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cxl_afu_h;

/* Zeroed memory that begins on a page, and may outlive the handle. NULL with errno set, and a
 * message for ENOMEM, if it fails. */
void* caper_allocate(struct cxl_afu_h* afu, size_t bytes);
/* Frees that memory, or does nothing for NULL. -1 with EINVAL for any other pointer. */
int caper_free(void* memory);
/* 1 if all of the design's masters can address the range, 0 if not, or -1 with errno set. */
int caper_reaches(struct cxl_afu_h* afu, const void* memory, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
