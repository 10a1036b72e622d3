// Has the exerciser read or write each number of bytes twice, after a fresh attach, and prints the
// cycles that it counted on its pins each time.
//
//   transfers read|write BYTES...
#include <libcxl.h>
#include <sys/mman.h>

#include <cstdio>
#include <string>

#include "afu/exerciser/isa/exerciser.h"
#include "psl_model/interface/protocol.hpp"

namespace {

using caper::psl::kLineBytes;
using caper::psl::Opcode;

bool transfer_twice(Opcode opcode, std::size_t bytes) {
  caper_exerciser_job job{};
  job.address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  job.count = bytes / kLineBytes;
  job.stride = kLineBytes;
  job.opcode = static_cast<std::uint64_t>(opcode);
  job.flags = CAPER_JOB_FLAG_INTERRUPT;
  std::string device = "/dev/cxl/afu0.0d";
  cxl_afu_h* afu = cxl_afu_open_dev(device.data());
  bool ok = cxl_afu_attach(afu, 0) == 0 && cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN) == 0;
  for (int pass = 0; pass < 2 && ok; ++pass) {
    cxl_event event{};
    const auto address = reinterpret_cast<std::uintptr_t>(&job);
    ok = cxl_mmio_write64(afu, CAPER_REGISTER_DOORBELL, address) == 0 &&
         cxl_read_event(afu, &event) == 0 && job.status == CAPER_JOB_DONE;
    std::printf("%lu\n", job.cycles);
  }
  cxl_afu_free(afu);
  munmap(job.address, bytes);
  return ok;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const Opcode opcode = std::string(argv[1]) == "read" ? Opcode::ReadClNa : Opcode::WriteNa;
  for (int i = 2; i < argc; ++i) {
    if (!transfer_twice(opcode, std::stoull(argv[i]))) return 1;
  }
  return 0;
}
