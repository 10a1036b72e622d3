// LSTM and GRU layers.
#include <cstring>

#include "host/libs/zdnn/call.hpp"

namespace caper::zdnn {
namespace {

struct Layer {
  const zdnn_ztensor *x, *first_hidden, *first_cell, *weights, *biases, *hidden_weights,
      *hidden_biases;
  unsigned direction;
  void* work_area;
  zdnn_ztensor *out, *last_cell;
};

/// Closes the gaps between the gates of a concatenated tensor: [directions, rows, gates * units].
Tensor without_gaps(Dense& gates, std::size_t units) {
  const std::size_t pitch = padded(units);
  for (std::size_t gate = 1; gate < gates.values.size() / pitch; ++gate) {
    std::memmove(&gates.values[gate * units], &gates.values[gate * pitch], units * sizeof(float));
  }
  return {gates.values, {gates.dims[0], gates.dims[2], gates.dims[3] / pitch * units}};
}

void recur(Call& call, const Layer& layer, std::size_t gates) {
  static constexpr std::array kDirections{tensor::Direction::Forward, tensor::Direction::Backward,
                                          tensor::Direction::Both};
  require(layer.direction < kDirections.size(), ZDNN_INVALID_DIRECTION, "the direction is unknown");
  const std::size_t directions = layer.direction == BIDIR ? 2 : 1;
  const Dims input = checked_dims(layer.x);
  const std::size_t steps = input[0];
  const std::size_t batch = input[2];
  const std::size_t units = checked_dims(layer.first_hidden)[3];
  require_dims("the input", layer.x, {steps, 1, batch, input[3]});

  // The program provides at least a DLFLOAT16 state for each gate of each step, and two more.
  if (layer.work_area != nullptr) {
    call.use_work_area(layer.work_area,
                       directions * (gates * steps + 2) * batch * padded(units) * sizeof(Dlfloat));
  }

  const auto state = [&](const char* name, const zdnn_ztensor* given) {
    require_dims(name, given, {directions, 1, batch, units});
    return call.input(given).stack();
  };
  const auto concatenated = [&](const char* name, const zdnn_ztensor* given, std::size_t rows) {
    require_dims(name, given, {directions, 1, rows, gates * padded(units)});
    return without_gaps(call.input(given), units);
  };
  const auto bias = [&](const char* name, const zdnn_ztensor* given) {
    return Tensor(concatenated(name, given, 1).data(), tensor::DataType::Float32,
                  {directions, gates * units});
  };
  // An output has its directions side by side, each in whole sticks.
  const std::size_t width = directions == 2 ? 2 * padded(units) : units;
  const auto last_step = [&](zdnn_ztensor* given) {
    return Tensor(call.output(given, {1, 1, batch, width}).values, {directions, batch, units},
                  {width / 2, width, 1});
  };

  tensor::RecurrentOptions options{.input_bias = bias("the biases", layer.biases),
                                   .hidden_bias = bias("the hidden biases", layer.hidden_biases),
                                   .first_hidden = state("h0", layer.first_hidden),
                                   .direction = kDirections[layer.direction],
                                   .gates = tensor::GateOrder::Telum};
  Tensor every_step;
  if (checked_dims(layer.out)[0] == 1) {
    options.last_hidden = last_step(layer.out);
  } else {
    every_step = Tensor(call.output(layer.out, {steps, 1, batch, width}).values,
                        {steps, directions, batch, units}, {batch * width, width / 2, width, 1});
  }
  if (gates == 4) {
    options.first_cell = state("c0", layer.first_cell);
    options.last_cell = last_step(layer.last_cell);
  }
  Call::run({(gates == 4 ? tensor::lstm : tensor::gru)(
      call.input(layer.x).stack(),
      concatenated("the weights", layer.weights, input[3]).transposed(),
      concatenated("the hidden weights", layer.hidden_weights, units).transposed(), every_step,
      options)});
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;

zdnn_status zdnn_lstm(const zdnn_ztensor* x, const zdnn_ztensor* first_hidden,
                      const zdnn_ztensor* first_cell, const zdnn_ztensor* weights,
                      const zdnn_ztensor* biases, const zdnn_ztensor* hidden_weights,
                      const zdnn_ztensor* hidden_biases, lstm_gru_direction direction,
                      void* work_area, zdnn_ztensor* out, zdnn_ztensor* last_cell) {
  const Layer layer{
      x,         first_hidden, first_cell, weights,  biases, hidden_weights, hidden_biases,
      direction, work_area,    out,        last_cell};
  return operate(__func__, [&](Call& call) { recur(call, layer, 4); });
}

zdnn_status zdnn_gru(const zdnn_ztensor* x, const zdnn_ztensor* first_hidden,
                     const zdnn_ztensor* weights, const zdnn_ztensor* biases,
                     const zdnn_ztensor* hidden_weights, const zdnn_ztensor* hidden_biases,
                     lstm_gru_direction direction, void* work_area, zdnn_ztensor* out) {
  const Layer layer{
      x,         first_hidden, nullptr, weights, biases, hidden_weights, hidden_biases,
      direction, work_area,    out,     nullptr};
  return operate(__func__, [&](Call& call) { recur(call, layer, 3); });
}
