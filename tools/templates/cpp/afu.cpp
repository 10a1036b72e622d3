// Adds up a linked list.
#include <caper/afu.hpp>

#include "job.hpp"

using namespace caper::afu;

class Sum : public JobAfu<SumJob> {
  Task<> run(SumJob& job) override {
    for (auto next = job.arguments.head; next;) {
      const Node node = co_await read(next);
      co_await compute(4);
      job.results.sum += node.value;
      next = node.next;
    }
  }
};

CAPER_EXPORT_AFU(Sum);
