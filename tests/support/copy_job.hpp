#pragma once

#include <caper/afu/memcopy.h>

#include <cstdint>

namespace caper::test {

inline caper_memcopy_job copy_job(void* to, const void* from, std::uint64_t length) {
  caper_memcopy_job job{};
  job.source = from;
  job.destination = to;
  job.length = length;
  return job;
}

}  // namespace caper::test
