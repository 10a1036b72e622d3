// The libcxl programs that the benchmark runs under `caper run`. Each prints what it measured.
//
//   workloads copy BYTES | noise BYTES | walk NODES | laps STEPS | mmio CORES | idle 0 | polling 0
#include <caper/afu/walk.h>
#include <libcxl.h>
#include <sched.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>

#include "tools/benchmarks/copy_job.hpp"
#include "tools/benchmarks/list_job.hpp"
#include "tools/benchmarks/timing.hpp"

namespace {

using namespace std::chrono_literals;
using caper::bench::seconds_of;

void check(bool ok, const char* what) {
  if (ok) return;
  std::perror(what);
  std::exit(1);
}

cxl_afu_h* attach(const void* job) {
  std::string device = "/dev/cxl/afu0.0d";
  cxl_afu_h* afu = cxl_afu_open_dev(device.data());
  check(afu != nullptr && cxl_afu_attach(afu, reinterpret_cast<std::uintptr_t>(job)) == 0 &&
            cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN) == 0,
        "attach");
  return afu;
}

/// Gives the seconds from the doorbell to the interrupt.
template <typename Job>
double perform(Job& job) {
  job.flags = CAPER_JOB_FLAG_INTERRUPT;
  cxl_afu_h* afu = attach(nullptr);
  const double seconds = seconds_of([&] {
    cxl_event event{};
    const auto address = reinterpret_cast<std::uintptr_t>(&job);
    check(cxl_mmio_write64(afu, CAPER_REGISTER_DOORBELL, address) == 0 &&
              cxl_read_event(afu, &event) == 0,
          "job");
  });
  cxl_afu_free(afu);
  return seconds;
}

void walk(std::size_t nodes) {
  caper::bench::ListJob list(nodes);
  const double seconds = perform(list.job);
  check(list.is_right(list.job), "wrong result");
  std::printf("{\"seconds\": %f}\n", seconds);
}

void walk_in_laps(std::size_t steps) {
  caper::bench::ListJob list(1000);
  list.poll_rings(steps);
  const double seconds = perform(list.job);
  check(list.job.count == steps, "wrong result");
  std::printf("{\"seconds\": %f}\n", seconds);
}

/// Noise is what no compressor can shrink.
void copy(std::size_t bytes, bool noise) {
  caper::bench::CopyJob copy(bytes);
  if (noise) copy.fill_with_noise();
  const double seconds = perform(copy.job);
  check(copy.copied(), "wrong result");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"seconds\": %f, \"kib_beyond_buffers\": %ld}\n", seconds,
              usage.ru_maxrss - static_cast<long>(2 * bytes / 1024));
}

void mmio(std::size_t cores) {
  if (cores == 1) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<unsigned>(sched_getcpu()), &one);
    check(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity");
  }
  constexpr int kReads = 100'000;
  cxl_afu_h* afu = attach(nullptr);
  const double seconds = seconds_of([&] {
    std::uint64_t finished = 1;
    for (int i = 0; i < kReads; ++i) {
      check(cxl_mmio_read64(afu, CAPER_REGISTER_FINISHED, &finished) == 0 && finished == 0, "read");
    }
  });
  cxl_afu_free(afu);
  std::printf("{\"seconds\": %f, \"reads\": %d}\n", seconds, kReads);
}

void wait(const void* job) {
  cxl_afu_h* afu = nullptr;
  const std::clock_t before = std::clock();
  const double seconds = seconds_of([&] {
    afu = attach(job);
    std::this_thread::sleep_for(3s);
  });
  const double used = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  cxl_afu_free(afu);
  std::printf("{\"share_of_core\": %f}\n", used / seconds);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string workload = argv[1];
  if (workload == "copy" || workload == "noise") copy(std::stoull(argv[2]), workload == "noise");
  if (workload == "walk") walk(std::stoull(argv[2]));
  if (workload == "laps") walk_in_laps(std::stoull(argv[2]));
  if (workload == "mmio") mmio(std::stoull(argv[2]));
  if (workload == "idle") wait(nullptr);
  if (workload == "polling") {
    // To the walk AFU, a node that links to itself is a flag that never changes.
    const void* const node = static_cast<const void*>(&node);
    caper_walk_job job{};
    job.head = node;
    job.value_size = 1;
    wait(&job);
  }
  return 0;
}
