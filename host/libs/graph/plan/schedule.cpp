#include <queue>

#include "host/libs/graph/plan/passes.hpp"

namespace caper::graph::detail {

void schedule(Program& program) {
  std::vector<Step> steps = std::exchange(program.steps, {});
  // A buffer is ready once all its writers have run.
  std::vector<Index> writers(program.buffers.size());
  std::vector<std::vector<std::size_t>> readers(writers.size());
  std::vector<Index> awaited(steps.size());
  const auto number = [](const View& view) { return static_cast<std::size_t>(view.buffer); };
  for (const Step& step : steps) {
    for (const View& view : step.out) ++writers[number(view)];
  }
  // For the host and for the card, the earliest first.
  std::array<std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>>, 2> ready;
  const auto release = [&](std::size_t i) { ready[steps[i].why_host.empty() ? 1 : 0].push(i); };
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const View& view : steps[i].in) {
      if (!view || writers[number(view)] == 0) continue;
      readers[number(view)].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) release(i);
  }
  program.steps.reserve(steps.size());
  for (std::size_t side = 0; program.steps.size() < steps.size();) {
    if (ready[side].empty()) side = 1 - side;
    if (ready[side].empty()) throw std::logic_error("a plan's steps wait for each other");
    const Step& step = program.steps.emplace_back(std::move(steps[ready[side].top()]));
    ready[side].pop();
    for (const View& view : step.out) {
      if (--writers[number(view)] > 0) continue;
      for (const std::size_t reader : readers[number(view)]) {
        if (--awaited[reader] == 0) release(reader);
      }
    }
  }
}

}  // namespace caper::graph::detail
