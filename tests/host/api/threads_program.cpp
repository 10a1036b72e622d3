// Eight threads on one short queue, for a build with TSan against the library as it is installed.
#include <caper/afu/walk.h>

#include <caper/caper.hpp>
#include <thread>

int main() {
  caper_walk_job empty{};
  empty.value_size = 1;
  for (const auto completion : {caper::Completion::Poll, caper::Completion::Interrupt}) {
    caper::Context afu = caper::Card("walk").attach();
    caper::Queue queue(afu, {.depth = 4, .completion = completion});
    const auto shared = queue.submit(empty);
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&queue, &empty, future = shared]() mutable {
        for (int i = 0; i < 200; ++i) std::exchange(future, queue.submit(empty)).get();
        future.get();
      });
    }
  }
}
