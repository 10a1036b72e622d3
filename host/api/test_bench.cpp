#include <fmt/core.h>

#include <caper/test_bench.hpp>

#include "host/api/attachment.hpp"

namespace caper {

detail::JobWords TestBench::run_words(const detail::JobWords& job, Cycles limit) {
  detail::AnyFuture future;
  try {
    statistics_ = context_.measure([&] {
      future = queue_.submit_words({&job, 1}, {}).front();
      static_cast<void>(future.wait(limit));
    });
    context_.attachment().throw_if_failed();
    // The card runs on while this thread gets round to waiting, so a wait's limit is lenient.
    if (statistics_.cycles > limit.count) {
      throw TimeoutError(context_.attachment().name(),
                         fmt::format("the job did not finish within {} cycles", limit.count));
    }
  } catch (const Error&) {
    context_.detach();
    context_ = card_.attach();
    queue_ = Queue(context_);
    throw;
  }
  return future.get({});
}

}  // namespace caper
