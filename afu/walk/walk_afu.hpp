#pragma once

#include <caper/afu/walk.h>

#include "afu/kit/fields.hpp"

namespace caper::afu {

class Walk : public JobAfu<caper_walk_job> {
  using Job = caper_walk_job;
  /// What the RTL's registers and state machine add to a read.
  static constexpr std::uint64_t kCyclesPerHop = 5;

 public:
  static constexpr caper::Descriptor kDescriptor{.device = 0x0002};

  Task<> run(Local<Job>& job) override {
    const Field link{job[&Job::next_offset], 8};
    const Field value{job[&Job::value_offset], job[&Job::value_size]};
    const std::uint64_t limit = job[&Job::node_limit];
    auto node = job[&Job::head];
    job.set(&Job::stopped_at, node);
    if (value.size < 1 || value.size > 8) throw InvalidJob();

    for (std::uint64_t count = 0; node && (limit == 0 || count < limit);) {
      const auto [next, number] = co_await read_fields<2>(node, {link, value});
      node = decltype(node)::at(next);
      job.set(&Job::stopped_at, node);
      job.set(&Job::sum, job[&Job::sum] + number);
      job.set(&Job::count, ++count);
      co_await compute(kCyclesPerHop);
    }
  }
};

}  // namespace caper::afu
