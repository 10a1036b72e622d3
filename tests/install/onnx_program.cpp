// onnx_program MODEL.onnx IN.npy OUT.npy: runs a model that has one input and one output.
#include <caper/onnx.hpp>

int main(int argc, char** argv) {
  using namespace caper::graph;
  if (argc != 4) return 2;
  Session session(caper::onnx::load(argv[1]).graph);
  save_npy(argv[3], session.run({{session.inputs().at(0).name, load_npy(argv[2])}}).outputs.at(0));
  return 0;
}
