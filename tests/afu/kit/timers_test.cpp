#include "afu/kit/timers.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

namespace caper::afu::detail {
namespace {

TEST(Timers, ActLikeAnOrderedMultimapNearAndFar) {
  std::mt19937_64 random(1);
  std::deque<Operation> operations;
  Timers timers;
  std::multimap<psl::Cycle, Operation*> model;
  psl::Cycle now = 0;
  for (int step = 0; step < 30'000; ++step) {
    if (model.size() < 1 + random() % 40) {
      Operation& operation = operations.emplace_back();
      const psl::Cycle wheel_edge = 1020 + random() % 8;
      operation.booking.due =
          now + (random() % 4 == 0 ? wheel_edge : random() % (1U << random() % 14));
      timers.add(operation);
      model.emplace(operation.booking.due, &operation);
    } else if (random() % 4 == 0) {
      const auto any =
          std::next(model.begin(), static_cast<std::ptrdiff_t>(random() % model.size()));
      timers.remove(*model.extract(any).mapped());
    } else {
      now = model.begin()->first;
      ASSERT_EQ(&timers.pop(), model.extract(model.begin()).mapped()) << step;
    }
    ASSERT_EQ(timers.next(), model.empty() ? psl::kNever : model.begin()->first) << step;
  }
}

}  // namespace
}  // namespace caper::afu::detail
