// Ranks sentences by how near in meaning they are to a query, with all-MiniLM-L6-v2.
//
//   hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx vocab.txt --local-dir minilm
//   ./sentence_search minilm "How do I make bread?" "Bake the dough." "The train leaves at nine."
#include <algorithm>
#include <caper/onnx.hpp>
#include <cmath>
#include <cstdio>
#include <numeric>

#include "word_piece.hpp"

namespace {

using caper::graph::Array;
using Embedding = std::vector<double>;

double dot(const Embedding& a, const Embedding& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The sum of the tokens' states, which has the direction of their mean.
Embedding pool(const Array& states) {
  Embedding sum(static_cast<std::size_t>(states.shape().back()));
  const std::span<const float> values = states.values<const float>();
  for (std::size_t i = 0; i < values.size(); ++i) sum[i % sum.size()] += values[i];
  return sum;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::fprintf(stderr, "usage: %s MODEL_FOLDER QUERY SENTENCE...\n", argv[0]);
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const WordPiece tokeniser(folder / "vocab.txt");
  caper::graph::Session session(caper::onnx::load(folder / "onnx/model.onnx").graph);

  const auto run = [&](const char* sentence) {
    const std::vector<std::int64_t> ids = tokeniser.encode(sentence, 256);
    const caper::graph::Shape shape{1, ids.size()};
    return session.run({{"input_ids", Array(ids, shape)},
                        {"attention_mask", Array(std::vector<std::int64_t>(ids.size(), 1), shape)},
                        {"token_type_ids", Array(caper::graph::Type::Int64, shape)}});
  };
  const caper::graph::Result asked = run(argv[2]);
  const Embedding query = pool(asked["last_hidden_state"]);

  std::vector<std::pair<double, const char*>> ranked;
  for (int i = 3; i < argc; ++i) {
    const Embedding other = pool(run(argv[i])["last_hidden_state"]);
    ranked.emplace_back(dot(query, other) / std::sqrt(dot(query, query) * dot(other, other)),
                        argv[i]);
  }
  std::ranges::sort(ranked, std::greater());
  for (const auto& [cosine, sentence] : ranked) std::printf("%7.4f  %s\n", cosine, sentence);
  std::printf("Modelled latency of the query: %s\n", asked.report.latency().c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
