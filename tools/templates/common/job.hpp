// What the program and the AFU agree on.
#pragma once

#include <caper/layout.hpp>
#include <cstdint>

struct alignas(16) Node {
  caper::HostPtr<const Node> next;
  std::uint64_t value;
};

struct Arguments {
  caper::HostPtr<const Node> head;
};

struct Results {
  std::uint64_t sum;
};

using SumJob = caper::Job<Arguments, Results>;
