// Takes the exerciser's job. Its `pattern` is how many lanes work side by side, and its
// `reserved_argument` how long each computes on a line. With read_cl_m there is one lane, which
// reads `pattern` lines ahead.
#include <caper/afu.hpp>
#include <deque>
#include <vector>

#include "afu/exerciser/isa/exerciser.h"

using namespace caper::afu;

class Limits : public JobAfu<caper_exerciser_job> {
  using Job = caper_exerciser_job;
  static constexpr std::uint64_t kWriteNa = 0x0D00;
  static constexpr std::uint64_t kReadClS = 0x0A50;
  static constexpr std::uint64_t kReadClM = 0x0A60;

 public:
  static constexpr unsigned kTags = 96;
#ifdef STRICT
  static constexpr auto kTranslationOrdering = TranslationOrdering::Strict;
#endif

  Task<> run(Local<Job>& job) override {
    if (job[&Job::opcode] == kReadClM) {
      co_await read_ahead(job);
      co_return;
    }
    std::vector<Task<>> lanes;
    for (std::uint64_t i = 0; i < job[&Job::pattern]; ++i) lanes.push_back(lane(job, i));
    for (Task<>& each : lanes) co_await each;
  }

 private:
  static Task<> read_ahead(const Local<Job>& job) {
    std::deque<Pending<std::uint64_t>> ahead;
    for (std::uint64_t asked = 0; asked < job[&Job::count] || !ahead.empty(); ahead.pop_front()) {
      for (; asked < job[&Job::count] && ahead.size() < job[&Job::pattern]; ++asked) {
        ahead.push_back(read(job[&Job::address].as<std::uint64_t>(asked * job[&Job::stride])));
      }
      co_await ahead.front();
      co_await compute(job[&Job::reserved_argument]);
    }
  }

  static Task<> lane(const Local<Job>& job, std::uint64_t first) {
    std::array<std::uint64_t, 16> line{};
    for (std::uint64_t i = first; i < job[&Job::count]; i += job[&Job::pattern]) {
      const auto at = job[&Job::address].as<std::uint64_t>(i * job[&Job::stride]);
      if (job[&Job::opcode] == kWriteNa) {
        co_await write(at, std::span(line));
      } else if (job[&Job::opcode] == kReadClS) {
        co_await compare_and_swap(at, 1, 1);  // Which keeps the line in the cache.
      } else {
        co_await read(at, std::span(line));
      }
      if (job[&Job::reserved_argument] != 0) co_await compute(job[&Job::reserved_argument]);
    }
  }
};

CAPER_EXPORT_AFU(Limits);
