#include "host/libs/graph/kernels/kernels.hpp"

namespace caper::graph::detail {
namespace {

std::vector<Array> arrays_of(const Views& views) {
  std::vector<Array> arrays;
  arrays.reserve(views.size());
  for (const View& view : views) {
    arrays.push_back(view ? Array::borrow(view.data(), view.type, view.shape) : Array());
  }
  return arrays;
}

}  // namespace

void run_on_host(const Step& step, const Views& in, const Views& out) {
  switch (step.kind) {
    case Kind::Map:
      return map_elements(step, in, out[0]);
    case Kind::Copy:
      return copy_elements(in[0], out[0]);
    case Kind::Reduce:
      return reduce_rows(step, in[0], out[0]);
    case Kind::Calibrate:
      return calibrate(in[0], out[0], out[1]);
    case Kind::Softmax:
    case Kind::LogSoftmax:
      return softmax_rows(step, in[0], out[0]);
    case Kind::LayerNorm:
    case Kind::RmsNorm:
      return normalise_rows(step, in, out[0]);
    case Kind::Matmul:
      return multiply_matrices(step, in, out[0]);
    case Kind::Convolution:
      return convolve(step, in, out[0]);
    case Kind::MaxPool:
    case Kind::AveragePool:
      return pool_windows(step, in[0], out);
    case Kind::Code:
      return step.code(in, out);
    case Kind::Plugin:
      return step.plugin->run(arrays_of(in), arrays_of(out));
    default:
      throw std::logic_error(step.operation + " has no form on the host");
  }
}

}  // namespace caper::graph::detail
