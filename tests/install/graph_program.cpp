// graph_program OUT.npy: saves one row of five numbers, which a graph has made.
#include <caper/graph.hpp>

int main(int argc, char** argv) {
  using namespace caper::graph;
  if (argc != 2) return 2;
  Graph graph;
  graph.output("y", graph.apply("Relu", {graph.input("x", Type::Float32, {1, 5})}));
  const Array x(std::vector<float>{-1, 2, -3, 4, 5}, {1, 5});
  const Result result = Session(std::move(graph)).run({{"x", x}});
  save_npy(argv[1], result["y"]);
  const std::span<const float> y = result["y"].values<const float>();
  return y[0] == 0 && y[1] == 2 ? 0 : 1;
}
