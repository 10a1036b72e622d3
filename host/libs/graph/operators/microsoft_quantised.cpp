// The operators that ONNX Runtime's quantisers write.
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

/// Of the input in this slot, whose scale and zero point follow it.
View real_input(OperatorCall& call, std::size_t slot) {
  if (!call[slot] || !call[slot + 1]) refuse("input {} or its scale is missing", slot);
  return call.apply("DequantizeLinear", {call[slot], call[slot + 1], call[slot + 2]});
}

/// With the scale in this slot and the zero point in the next, or else to the type of `like`.
Views quantised_output(OperatorCall& call, const View& x, std::size_t slot, const View& like) {
  if (!call[slot]) refuse("the output's scale is missing");
  const View zero = call[slot + 1] ? call[slot + 1] : call.tracer.scalar(0, like.type);
  return {call.apply("QuantizeLinear", {x, call[slot], zero})};
}

/// The operator that this one is named after.
std::string_view plain_name(const OperatorCall& call) {
  const std::string_view name = call.node.native->name;
  return name.substr(name.find("QLinear") + std::string_view("QLinear").size());
}

Views lower_linear_unary(OperatorCall& call) {
  View x = real_input(call, 0);
  Attributes attributes = call.node.attributes;
  if (call.integer("opset", 13) < 13) attributes["flatten"] = 1;
  if (call.flag("channels_last")) call.require_rank(0, 3);
  const Shape order = call.flag("channels_last") ? with_last({1}, x.rank()) : counting(0, x.rank());
  x = call.apply(plain_name(call), {x.permuted(inverse_of(order))}, attributes);
  return quantised_output(call, x.permuted(order), 3, call[0]);
}

Views lower_linear_binary(OperatorCall& call) {
  return quantised_output(
      call, call.apply(plain_name(call), {real_input(call, 0), real_input(call, 3)}), 6, call[0]);
}

Views lower_linear_where(OperatorCall& call) {
  return quantised_output(
      call, call.apply("Where", {call[0], real_input(call, 1), real_input(call, 4)}), 7, call[1]);
}

Views lower_linear_concat(OperatorCall& call) {
  Views parts;
  for (std::size_t slot = 2; slot < call.in.size(); slot += 3)
    parts.push_back(real_input(call, slot));
  return quantised_output(call, call.apply("Concat", parts, call.node.attributes), 0, call[2]);
}

Views lower_quantised_gemm(OperatorCall& call) {
  for (const std::size_t slot : {0U, 3U}) call.require_rank(slot, 2, 2);
  Term sums(call,
            integer_matmul(call.tracer, call.flag("transA") ? call[0].transposed() : call[0],
                           call[2], call.flag("transB") ? call[3].transposed() : call[3], call[5]));
  if (call[6]) sums = sums + call[6];
  const Term real =
      sums.as(Type::Float32) * (wide_input(call, 1) * call[4] * call.number("alpha", 1));
  return call[7] ? quantised_output(call, real, 7, call[0]) : Views{real};
}

Views lower_integer_to_float(OperatorCall& call) {
  call.require_float(2);
  const Term sums(call, integer_matmul(call.tracer, call[0], call[4], call[1], call[5]));
  const Term real = sums.as(call[2].type) * (sums.like(call[2]) * call[3]);
  return {call[6] ? real + call[6] : real};
}

Views lower_dynamic_matmul(OperatorCall& call) {
  const Views a = call.apply_many("DynamicQuantizeLinear", {call[0]}, 3);
  return {call.apply("com.microsoft.MatMulIntegerToFloat",
                     {a[0], call[1], a[1], call[2], a[2], call[3], call[4]})};
}

/// An LSTM whose two weights are transposed bytes. Its inputs and states stay floats.
Views lower_quantised_lstm(OperatorCall& call) {
  constexpr std::size_t kInputsOfLstm = 8;
  Views inputs = call.in;
  inputs.resize(kInputsOfLstm);
  for (std::size_t slot = kInputsOfLstm; const std::size_t weights : {1U, 2U}) {
    call.require_rank(weights, 3, 3);
    // A number for each direction, or for each of its columns.
    const auto next = [&] {
      if (!call[slot]) refuse("input {} is missing", slot);
      call.require_rank(slot, 1, 2);
      const View each = call[slot++].with_axis(1);
      return Term(call, each.rank() == 2 ? each.with_axis(1) : each).as(Type::Float32);
    };
    const Term scales = next();
    const Term codes = Term(call, call[weights]).as(Type::Float32);
    inputs[weights] = ((codes - next()) * scales).transposed();
  }
  return call.apply_many("LSTM", inputs, 3, call.node.attributes);
}

Views lower_same_as_onnx(OperatorCall& call) {
  const std::string_view name = call.node.native->name;
  return {call.apply(name.substr(name.rfind('.') + 1), call.in, call.node.attributes)};
}

/// The first `count` codes along the last axis of bytes.
View codes_in(OperatorCall& call, const View& bytes, Index count) {
  const Index bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("bits must be 2, 4 or 8");
  const Index all = bytes.extent(-1) * 8 / bits;
  if (count > all) refuse("{} bytes hold fewer than {} codes", bytes.extent(-1), count);
  return call.apply("Unpack", {bytes, call.tracer.list({all})}, {{"bits", bits}})
      .sliced(bytes.rank() - 1, 0, count);
}

/// Of [rows, codes], with a scale and a zero point for each block of a row.
View dequantised_rows(OperatorCall& call, const View& codes, const View& scales, const View& zeros,
                      double usual_zero) {
  const Index block = call.integer("block_size", 128);
  if (block < 1 || codes.shape[0] == 0) refuse("it has no blocks");
  const Shape blocks{codes.shape[0], (codes.shape[1] - 1) / block + 1};
  View points = zeros ? zeros : call.tracer.scalar(usual_zero, codes.type).broadcast(blocks);
  if (zeros.type == Type::UInt8)
    points = codes_in(call, call.tracer.reshape(zeros, {blocks[0], zeros.size() / blocks[0]}),
                      blocks[1]);
  return call.apply(
      "DequantizeLinear",
      {codes, call.tracer.reshape(scales, blocks), call.tracer.reshape(points, blocks)},
      {{"block_size", block}});
}

double middle_code(const OperatorCall& call) {
  return std::ldexp(1, static_cast<int>(std::clamp<Index>(call.integer("bits", 4), 1, 8)) - 1);
}

/// The weights of MatMulNBits, as [K, N]. It is apart so that a session works it out only once.
Views lower_unpack_weights(OperatorCall& call) {
  const Index columns = call.integer("N");
  if (columns < 1) refuse("N is {}", columns);
  const View bytes = call.tracer.reshape(call[0], {columns, call[0].size() / columns});
  const View codes = codes_in(call, bytes, count_of({call.integer("K")}));
  return {dequantised_rows(call, codes, call[1], call[2], middle_code(call)).transposed()};
}

/// As an embedding has it: the rows are gathered, and then dequantised.
Views lower_gather_block_quantised(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  if (call[0].rank() != 2 || axis_in(call.integer("gather_axis", 0), 2) != 0 ||
      axis_in(call.integer("quantize_axis", 1), 2) != 1)
    refuse("only the rows of a matrix can be gathered");
  const auto rows = [&](std::size_t slot) {
    call.require_rank(slot, 2, 2);
    return call[slot]
               ? call.apply("Gather", {call[slot], tracer.reshape(call[1], {call[1].size()})})
               : View();
  };
  const bool packed = call[0].type == Type::UInt8;
  const Index width =
      call[0].shape[1] * (packed ? 8 / std::max<Index>(call.integer("bits", 4), 1) : 1);
  const View codes = packed ? codes_in(call, rows(0), width) : rows(0);
  return {tracer.reshape(
      dequantised_rows(call, codes, rows(2), rows(3), packed ? middle_code(call) : 0),
      joined(call[1].shape, {width}))};
}

constexpr auto kMicrosoftQuantised = std::to_array<NativeOperator>({
    {"caper.UnpackWeights", 2, 3, "K N accuracy_level bits block_size", lower_unpack_weights},
    {"com.microsoft.DequantizeLinear", 2, 3, "axis", lower_same_as_onnx},
    {"com.microsoft.DynamicQuantizeLSTM", 3, 12,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget",
     lower_quantised_lstm, 3},
    {"com.microsoft.DynamicQuantizeMatMul", 3, 5, "", lower_dynamic_matmul},
    {"com.microsoft.GatherBlockQuantized", 3, 4, "bits block_size gather_axis quantize_axis",
     lower_gather_block_quantised},
    {"com.microsoft.MatMulIntegerToFloat", 4, 7, "", lower_integer_to_float},
    {"com.microsoft.QGemm", 6, 9, "alpha transA transB", lower_quantised_gemm},
    {"com.microsoft.QLinearAdd", 2, 8, "", lower_linear_binary},
    {"com.microsoft.QLinearAveragePool", 2, 5,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
     lower_linear_unary},
    {"com.microsoft.QLinearConcat", 5, NativeOperator::kMany, "axis", lower_linear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", 5, 5, "channels_last", lower_linear_unary},
    {"com.microsoft.QLinearLeakyRelu", 2, 5, "alpha", lower_linear_unary},
    {"com.microsoft.QLinearMul", 2, 8, "", lower_linear_binary},
    {"com.microsoft.QLinearSigmoid", 2, 5, "", lower_linear_unary},
    {"com.microsoft.QLinearSoftmax", 2, 5, "axis opset", lower_linear_unary},
    {"com.microsoft.QLinearWhere", 9, 9, "", lower_linear_where},
    {"com.microsoft.QuantizeLinear", 2, 3, "axis", lower_same_as_onnx},
});

}  // namespace

std::span<const NativeOperator> microsoft_quantised_operators() { return kMicrosoftQuantised; }

}  // namespace caper::graph::detail
