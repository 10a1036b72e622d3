/* The registers through which a program feeds and drains a design's AXI4-Stream ports. They belong
 * to Caper's bridge, and lie in the last 4 KiB of the MMIO space. Each has 64 bits. */
#ifndef CAPER_AFU_STREAM_H
#define CAPER_AFU_STREAM_H

#include <stdint.h>

/* Where the registers of stream `n` begin. Streams count from 0, as `caper info` lists them. */
#define CAPER_STREAM(n) (0x3FFF000U + 0x40U * (n))

/* Written: the address of the next buffer. */
#define CAPER_STREAM_ADDRESS 0x00U
/* Written: that buffer's size in bytes, which queues it. A buffer that is fed to the design ends
 * with TLAST if CAPER_STREAM_LAST is set as well. One that is filled ends at TLAST or when full. */
#define CAPER_STREAM_SUBMIT 0x08U
/* Read: 0 until the oldest buffer is finished. Then it gives the bytes moved with the flags below,
 * once. */
#define CAPER_STREAM_RESULT 0x10U
/* TUSER in bits 0 to 31, TDEST in 32 to 47, and TID in 48 to 63. Written: for every beat of the
 * buffers submitted from now on. Read: of the last beat of the buffer whose result was read last.
 */
#define CAPER_STREAM_SIDEBAND 0x18U

#define CAPER_STREAM_DONE (UINT64_C(1) << 63)
#define CAPER_STREAM_LAST (UINT64_C(1) << 62)
#define CAPER_STREAM_FAULT (UINT64_C(1) << 61)
#define CAPER_STREAM_BYTES ((UINT64_C(1) << 48) - 1)

/* How many buffers of one stream may be submitted whose results have not been read. */
#define CAPER_STREAM_DEPTH 65536U

#endif
