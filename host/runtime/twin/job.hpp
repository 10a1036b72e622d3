#pragma once

#include <cstdint>

#include "psl_model/interface/protocol.hpp"

namespace caper::runtime::twin {

struct Job {
  /// How the program gave it: the first three are those of caper/afu/job.h.
  enum class Start : std::uint8_t { Wed, Doorbell, Queue, OwnRegister };

  Start start = Start::Wed;
  std::uint64_t number = 0;
  std::uint64_t weight = 0;  ///< As JobChoice gives it: 0 if the twin is not to run it.
  psl::Address address = 0;  ///< Of a JobAfu's job, or else the WED.
  std::uint32_t tail = 0;    ///< In a queue, the tail that takes it in.
  psl::MmioAccess write{};   ///< To the AFU's own register.
};

}  // namespace caper::runtime::twin
