// The cards of a test process, and handles on them.
#pragma once

#include <caper/afu/walk.h>
#include <gmock/gmock.h>
#include <libcxl.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "afu/exerciser/isa/exerciser.h"
#include "psl_model/interface/protocol.hpp"
#include "tests/afus/probe.h"
#include "tests/support/copy_job.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/pages.hpp"

#define EXPECT_FAILS(call, code) \
  EXPECT_EQ(((void)(errno = 0), (call)) == -1 ? errno : 0, code) << #call
#define EXPECT_NULL(call, code) \
  EXPECT_EQ(((void)(errno = -1), (call)) == nullptr ? errno : -2, code) << #call

namespace caper::test {

enum class Card : std::uint8_t { Probe, Memcopy, Walk, Legacy, Exerciser, SecondExerciser, Chain };

inline const bool kCardsChosen =
    setenv("CAPER_AFU",
           TEST_AFUS "/probe.afu:" BUILTIN_AFUS "/memcopy-rtl.afu:" BUILTIN_AFUS
                     "/walk-rtl.afu:" TEST_AFUS "/legacy.afu:" EXERCISER_AFU ":" EXERCISER_AFU
                     ":" TEST_AFUS "/chain.afu",
           1) == 0;

inline cxl_afu_h* open_path(std::string path) { return cxl_afu_open_dev(path.data()); }

inline cxl_afu_h* open_card(Card card) {
  return open_path("/dev/cxl/afu" + std::to_string(static_cast<int>(card)) + ".0d");
}

template <typename Job>
std::uint64_t await_status(Job& job) {
  eventually([&] { return std::atomic_ref(job.status).load() != CAPER_JOB_PENDING; });
  return job.status;
}

inline caper_exerciser_job exerciser_job(psl::Opcode opcode, void* address, std::uint64_t count,
                                         std::uint64_t stride = psl::kLineBytes,
                                         psl::Ordering ordering = psl::Ordering::Strict) {
  caper_exerciser_job job{};
  job.address = address;
  job.count = count;
  job.stride = stride;
  job.opcode = static_cast<std::uint64_t>(opcode);
  job.ordering = static_cast<std::uint64_t>(ordering);
  return job;
}

/// An open, attached and mapped AFU.
class Afu {
 public:
  explicit Afu(Card card, std::uint64_t wed = 0) : handle_(open_card(card)) {
    EXPECT_EQ(cxl_afu_attach(handle_, wed), 0);
    EXPECT_EQ(cxl_mmio_map(handle_, CXL_MMIO_BIG_ENDIAN), 0);
  }
  Afu(const Afu&) = delete;
  Afu& operator=(const Afu&) = delete;
  ~Afu() { cxl_afu_free(handle_); }

  operator cxl_afu_h*() const { return handle_; }

  void write(std::uint64_t offset, std::uint64_t value) {
    EXPECT_EQ(cxl_mmio_write64(handle_, offset, value), 0);
  }
  std::uint64_t read(std::uint64_t offset) {
    std::uint64_t value = 0;
    EXPECT_EQ(cxl_mmio_read64(handle_, offset, &value), 0);
    return value;
  }
  cxl_event event() {
    cxl_event event{};
    EXPECT_EQ(cxl_read_event(handle_, &event), 0);
    return event;
  }

  /// For the built-in AFUs. Gives the job's status.
  template <typename Job>
  std::uint64_t run(Job& job) {
    job.status = CAPER_JOB_PENDING;
    write(CAPER_REGISTER_DOORBELL, address_of(&job));
    return await_status(job);
  }

  /// For the probe. Gives the response code.
  std::uint64_t command(std::uint64_t opcode, std::uint64_t address, std::uint64_t size = 8) {
    write(PROBE_ADDRESS, address);
    write(PROBE_COMMAND, opcode | size << 16);
    std::uint64_t response = 0;
    eventually([&] { return (response = read(PROBE_RESPONSE)) != 0; });
    return response ^ 0x100;
  }

 private:
  cxl_afu_h* handle_;
};

inline constexpr std::uint64_t kInterrupt = 0x000, kRestart = 0x001, kReadPart = 0xE00,
                               kWrite = 0xD00;
inline constexpr std::uint64_t kDone = 0, kAerror = 1, kDerror = 3, kFailed = 8;

}  // namespace caper::test
