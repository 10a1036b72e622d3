#pragma once

#include <caper/afu/walk.h>
#include <gmock/gmock.h>

#include <caper/caper.hpp>

#include "tests/afus/quirks.hpp"
#include "tests/support/copy_job.hpp"
#include "tests/support/pages.hpp"

namespace caper::test {

using namespace std::chrono_literals;
using testing::HasSubstr;

inline constexpr Cycles kAmple{100'000'000};

/// By path, as a tree with sanitizers builds no RTL.
inline std::string rtl(const std::string& name) { return BUILTIN_AFUS "/" + name + "-rtl.afu"; }

struct Twin {
  std::string afu;
  CardOptions options;
};

inline std::vector<Twin> twins_of(const std::string& name) {
  return {{rtl(name), {}}, {name, {}}, {name, {.speed = Speed::Fast}}};
}

struct Node {
  const Node* next;
  std::uint64_t value;
};

inline caper_walk_job walk_of(const Node* head) {
  caper_walk_job job{};
  job.head = head;
  job.value_offset = offsetof(Node, value);
  job.value_size = sizeof head->value;
  return job;
}

inline Event next_event(Context& afu) {
  if (const std::optional<Event> event = afu.wait_event()) return *event;
  throw std::logic_error("no event came");
}

template <typename Thrown, typename Work>
Thrown thrown_by(Work work) {
  try {
    work();
  } catch (const Thrown& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

}  // namespace caper::test
