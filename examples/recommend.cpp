// A small recommender, run by the tensor AFU on this program's own heap: it sums the embeddings of
// what each user has seen, and scores those sums against every item.
//
//   ./recommend
//   caper run --afu tensor-rtl -- ./recommend
#include <caper/tensor.hpp>
#include <cstdio>

int main() try {
  using namespace caper::tensor;
  constexpr std::size_t kItems = 200, kWidth = 32, kUsers = 24, kHistory = 5;

  // Each embedding is a heap block of its own. Small whole numbers are exact in bfloat16.
  std::vector<std::vector<float>> embeddings(kItems, std::vector<float>(kWidth));
  std::vector<const float*> table(kItems);
  std::vector<float> weights(kItems * kWidth);
  for (std::size_t item = 0; item < kItems; ++item) {
    table[item] = embeddings[item].data();
    for (std::size_t i = 0; i < kWidth; ++i) {
      embeddings[item][i] = static_cast<float>((item * 7 + i * i) % 9) - 4;
      weights[item * kWidth + i] = static_cast<float>((item + 3 * i) % 5) - 2;
    }
  }
  std::vector<int> seen(kUsers * kHistory);
  for (std::size_t i = 0; i < seen.size(); ++i) seen[i] = static_cast<int>(i * 37 % kItems);
  std::vector<float> tastes(kUsers * kWidth), scores(kUsers * kItems);

  const Tensor taste(tastes, {kUsers, kWidth});
  const Job job{{embedding(Tensor(table, {kItems}), DataType::Float32, taste,
                           {.indices = Tensor(seen, {kUsers, kHistory})}),
                 matmul(taste, Tensor(weights, {kItems, kWidth}), Tensor(scores, {kUsers, kItems}),
                        {.transpose_b = true, .relu = true})},
                Precision::BFloat16};
  Accelerator accelerator({.threads = 2});
  const Report report = accelerator.run(job);

  bool right = true;
  for (std::size_t at = 0; at < scores.size(); ++at) {
    float score = 0;
    for (std::size_t i = 0; i < kHistory * kWidth; ++i) {
      const auto item = static_cast<std::size_t>(seen[at / kItems * kHistory + i / kWidth]);
      score += embeddings[item][i % kWidth] * weights[at % kItems * kWidth + i % kWidth];
    }
    right &= scores[at] == std::max(score, 0.0F);
  }
  std::printf("the AFU took a modelled %.1f us: %s\n", report.seconds * 1e6,
              right ? "correct" : "WRONG");

  const Cost on_chip = estimate(job, {.array_size = 32}, caper::Link::of({.profile = "on-chip"}));
  std::printf("a 32x32 array on the chip would take an estimated %.1f us\n", on_chip.seconds * 1e6);
  return right ? 0 : 1;
} catch (const caper::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
