// Has the AFU add up a linked list.
#include <caper/caper.hpp>
#include <forward_list>
#include <iostream>

#include "job.hpp"

int main() try {
  std::forward_list<Node> nodes;
  const Node* head = nullptr;
  for (std::uint64_t value = 1; value <= 1000; ++value) {
    head = &nodes.emplace_front(Node{head, value});
  }

  caper::Context afu = caper::Card(AFU_MODULE).attach();
  caper::Queue queue(afu);
  const SumJob job = queue.submit(SumJob{{head}}).get();

  std::cout << "sum " << job.results.sum << " in " << afu.statistics().cycles << " cycles\n";
  return job.results.sum == 500500 ? 0 : 1;
} catch (const caper::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
