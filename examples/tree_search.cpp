// A running program attaches an AFU by itself, and has it search a tree of its own nodes.
//
//   ./tree_search
#include <caper/afu/tree_search.h>

#include <caper/caper.hpp>
#include <cstdio>
#include <deque>
#include <random>

struct Node {
  std::int32_t key;
  Node* left = nullptr;
  Node* right = nullptr;
};

static Node** place_of(Node** link, std::int32_t key) {
  while (*link != nullptr && (*link)->key != key) {
    link = key < (*link)->key ? &(*link)->left : &(*link)->right;
  }
  return link;
}

int main() try {
  std::mt19937 random(1);
  std::uniform_int_distribution<std::int32_t> any_key(-100'000, 100'000);
  std::deque<Node> nodes;
  Node* root = nullptr;
  while (nodes.size() < 100'000) {
    const std::int32_t key = any_key(random);
    if (Node** link = place_of(&root, key); *link == nullptr)
      *link = &nodes.emplace_back(Node{key});
  }
  std::vector<std::int32_t> keys(10'000);
  for (std::int32_t& key : keys) key = any_key(random);
  std::vector<const void*> found(keys.size());

  caper_tree_search_job job{};
  job.root = root;
  job.keys = keys.data();
  job.found = found.data();
  job.count = keys.size();
  job.left_offset = offsetof(Node, left);
  job.right_offset = offsetof(Node, right);
  job.key_offset = offsetof(Node, key);
  job.key_size = sizeof root->key;
  job.key_signed = 1;

  caper::Context afu = caper::Card("tree-search").attach();
  caper::Queue queue(afu);
  const caper::Statistics counts = afu.measure([&] { job = queue.submit(job).get(); });

  bool right = true;
  for (std::size_t i = 0; i < keys.size(); ++i) right &= found[i] == *place_of(&root, keys[i]);
  std::printf("the AFU found %lu of %zu keys in a modelled %.2f ms: %s\n", job.hits, keys.size(),
              counts.seconds * 1e3, right ? "correct" : "WRONG");
  return right ? 0 : 1;
} catch (const caper::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
