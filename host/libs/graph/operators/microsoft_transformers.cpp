// The fused layers of transformers that ONNX Runtime's optimisers write.
#include "host/libs/graph/operators/attention.hpp"

namespace caper::graph::detail {
namespace {

void refuse_inputs_from(const OperatorCall& call, std::size_t first) {
  for (std::size_t slot = first; slot < call.in.size(); ++slot) {
    if (call[slot]) refuse("its input {} is not supported", slot);
  }
}

void refuse_flags(const OperatorCall& call, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (call.integer(name, 0) > 0) refuse("{} is not supported", name);
  }
}

Term biased(OperatorCall& call, const View& x, const View& bias) {
  return bias ? Term(call, x) + bias : Term(call, x);
}

/// The outputs are the norm, the mean, one over the deviation, and the sum.
template <bool kCentred>
Views lower_skip_norm(OperatorCall& call) {
  call.require_one_type();
  const Term sum = biased(call, call[0], call[kCentred ? 4 : 3]) + call[1];
  const Attributes attributes{{"epsilon", call.number("epsilon", 1e-12F)}};
  if (!kCentred) {
    const Views out =
        call.apply_many("SimplifiedLayerNormalization", {sum, call[2]}, 2, attributes);
    return {out[0], call.tracer.scalar(0, Type::Float32).broadcast(out[1].shape), out[1], sum};
  }
  Views out = call.apply_many("LayerNormalization", {sum, call[2], call[3]},
                              std::min<std::size_t>(call.outputs(), 3), attributes);
  out.push_back(sum);
  return out;
}

/// In the quantised form, each table's scale and zero point are 6 and 11 inputs after it.
template <bool kQuantised>
Views lower_embed_norm(OperatorCall& call) {
  call.require_rank(0, 2, 2);
  const auto real = [&](std::size_t slot, const View& ids = {}) {
    if (!call[slot] || (kQuantised && !call[slot + 6]))
      refuse("input {} or its scale is missing", slot);
    const View x = ids ? call.apply("Gather", {call[slot], ids}) : call[slot];
    return Term(call, kQuantised
                          ? call.apply("DequantizeLinear", {x, call[slot + 6], call[slot + 11]})
                          : x);
  };
  Term sum = real(2, call[0]) +
             real(3, !kQuantised && call[8] ? call[8] : positions(call, call[0].shape[1]));
  if (call[1] && call[4]) sum = sum + real(4, call[1]);
  call.require_shape(7, call[0].shape);
  const View lengths = call[7] ? sum.like(call[7]).reduced(Reduction::Sum, {1}).at(1, 0)
                               : call.tracer.scalar(0, Type::Int32).broadcast({call[0].shape[0]});
  return {call.apply("LayerNormalization", {sum, real(5), real(6)},
                     {{"epsilon", call.number("epsilon", 1e-12F)}}),
          lengths, sum};
}

/// The mask is flags for the keys, or each sequence's end, or all the ends and then all the starts.
void apply_padding(OperatorCall& call, Attention& attention, View mask) {
  const double filler = call.number("mask_filter_value", -10000);
  const Index batch = attention.query.shape[0];
  const Term keys = positions(call, attention.key.shape[2]);
  if (call.flag("unidirectional")) {
    const View past = call.tracer.list({keys.size() - attention.query.shape[2]});
    attention.allow(call, (attention.lead(call, past) * -1).of(Function::GreaterOrEqual, 0));
  }
  if (!mask) return;
  if (mask.rank() == 2 || mask.rank() == 3) {
    while (mask.rank() < 4) mask = mask.with_axis(1);
    return attention.allow(call, keys.like(mask).of(Function::Greater, 0), filler);
  }
  if (mask.shape != Shape{batch} && mask.shape != Shape{2 * batch})
    refuse("a mask of the shape {} is not supported", text_of(mask.shape));
  const auto bounds = [&](Index first) {
    return keys.like(mask.sliced(0, first, batch)).in_shape({batch, 1, 1, 1});
  };
  Term allowed = bounds(0).of(Function::Greater, keys);
  if (mask.size() > batch) allowed = allowed * keys.of(Function::GreaterOrEqual, bounds(batch));
  attention.allow(call, allowed, filler);
}

/// From queries, keys and values side by side.
Views attend_to_self(OperatorCall& call, const View& packed, const View& mask, const View& past,
                     const View& bias) {
  Tracer& tracer = call.tracer;
  refuse_flags(call, {"do_rotary", "past_present_share_buffer"});
  const Shape widths = call.integers("qkv_hidden_sizes", filled(3, packed.extent(-1) / 3));
  const Views parts = call.apply_many("Split", {packed, tracer.list(widths)}, 3, {{"axis", -1}});
  const auto heads = [&](std::size_t part) {
    return split_heads(tracer, parts[part], call.integer("num_heads"));
  };
  Attention attention{
      .query = heads(0), .key = heads(1), .value = heads(2), .scale = call.number("scale", 0)};
  if (past && (past.rank() != 5 || past.shape[0] != 2))
    refuse("the past has the shape {}", text_of(past.shape));
  if (past) attention.add_past(call, past.at(0, 0), past.at(0, 1));
  apply_padding(call, attention, mask);
  attention.add_bias(call, bias);
  Views out{merge_heads(tracer, attention.lower(call)[0])};
  if (call.outputs() > 1)
    out.push_back(
        tracer.concatenate({attention.key.with_axis(0), attention.value.with_axis(0)}, 0));
  return out;
}

Views lower_self_attention(OperatorCall& call) {
  refuse_inputs_from(call, 6);
  return attend_to_self(call, biased(call, call.apply("MatMul", {call[0], call[1]}), call[2]),
                        call[3], call[4], call[5]);
}

Views lower_quantised_attention(OperatorCall& call) {
  const View packed = call.apply("com.microsoft.MatMulIntegerToFloat",
                                 {call[0], call[1], call[3], call[4], call[6], call[7], call[2]});
  return attend_to_self(call, packed, call[5], call[8], {});
}

Views lower_multi_head_attention(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  refuse_inputs_from(call, 8);
  if (!call[1] || !call[2]) refuse("packed keys and values are not supported");
  Index first = 0;
  const auto heads = [&](std::size_t slot) {
    // Keys and values that are already in heads have their bias.
    if (slot > 0 && call[slot].rank() == 4) return call[slot];
    const Index width = call[slot].extent(-1);
    if (call[3] && (call[3].rank() != 1 || call[3].size() < first + width))
      refuse("the bias is too short");
    const View bias =
        call[3] ? call[3].sliced(0, std::exchange(first, first + width), width) : View();
    return split_heads(tracer, biased(call, call[slot], bias), call.integer("num_heads"));
  };
  Attention attention{
      .query = heads(0), .key = heads(1), .value = heads(2), .scale = call.number("scale", 0)};
  attention.add_past(call, call[6], call[7]);
  apply_padding(call, attention, call[4]);
  attention.add_bias(call, call[5]);
  const Views out = attention.lower(call, call.outputs() > 3 ? 2 : -1);
  return {merge_heads(tracer, out[0]), attention.key, attention.value, out.back()};
}

/// `ids` is [batch, tokens].
View rotated_at(OperatorCall& call, const View& x, std::size_t caches, const View& ids,
                bool interleaved) {
  if (!call[caches] || !call[caches + 1]) refuse("it needs the cosines and the sines");
  const auto angles = [&](std::size_t slot) {
    call.require_rank(slot, 2, 2);
    const View rows = call.apply("Gather", {call[slot], ids}).with_axis(1);
    const Index pairs = call.integer("rotary_embedding_dim", 0) / 2;
    return pairs > 0 && pairs < rows.shape[3] ? rows.sliced(3, 0, pairs) : rows;
  };
  return rotated(call, x, angles(caches), angles(caches + 1), interleaved);
}

Views lower_microsoft_rotary(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  refuse_flags(call, {"is_packed_batching"});
  call.require_rank(0, 3, 4);
  call.require_rank(1, 0, 2);
  const bool merged = call[0].rank() == 3;
  Index heads = call.integer("num_heads", 0);
  if (heads == 0) heads = call[0].shape[2] / std::max<Index>(2 * call[2].extent(-1), 1);
  const View x = merged ? split_heads(tracer, call[0], heads) : call[0];
  // One id is that of the first token.
  const View ids = call[1].size() == 1
                       ? (positions(call, x.shape[2]) + tracer.reshape(call[1], {1, 1}))
                       : call[1];
  const View out =
      rotated_at(call, x, 2, ids.broadcast({x.shape[0], x.shape[2]}), call.flag("interleaved"));
  return {merged ? merge_heads(tracer, out) : out};
}

/// Each sequence's new tokens are written after its own past, which may be shorter than the
/// others'.
Views lower_group_query_attention(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  refuse_inputs_from(call, 11);
  refuse_flags(call, {"smooth_softmax", "qk_output", "sliding_window_cache", "kv_cache_bit_width"});
  if (!call[5] || !call[6] || !call[1] != !call[2] || !call[3] != !call[4])
    refuse("an input is missing");
  const Index heads = call.integer("num_heads");
  const Index shared = call.integer("kv_num_heads");
  count_of({heads, shared});
  const View all = split_heads(tracer, call[0], call[1] ? heads : heads + 2 * shared);
  const auto part = [&](std::size_t slot, Index first) {
    return call[slot] ? split_heads(tracer, call[slot], shared) : all.sliced(1, first, shared);
  };
  Attention attention{.query = all.sliced(1, 0, heads),
                      .key = part(1, heads),
                      .value = part(2, heads + shared),
                      .scale = call.number("scale", 0),
                      .softcap = call.number("softcap", 0)};
  const Index batch = all.shape[0];
  const Index tokens = all.shape[2];
  const Index total = count_of({call.scalar_integer(6)});
  const Term lengths = Term(call, call[5]).as(Type::Int64).in_shape({batch}) + 1;
  const Term past = total == tokens ? lengths * 0 : lengths - static_cast<double>(tokens);
  if (call.flag("do_rotary")) {
    const View ids =
        call[9] ? call[9].broadcast({batch, tokens}) : positions(call, tokens) + past.with_axis(1);
    for (View* x : {&attention.query, &attention.key})
      *x = rotated_at(call, *x, 7, ids, call.flag("rotary_interleaved"));
  }
  for (std::size_t slot = 3; View * x : {&attention.key, &attention.value}) {
    call.require_rank(slot, 4, 4);
    const View old = call[slot] ? call[slot] : x->sliced(2, 0, 0);
    const View room =
        padded(call, old, filled(4, 0), {0, 0, std::max<Index>(total - old.shape[2], 0), 0});
    *x = call.apply("TensorScatter", {room, *x, past});
    ++slot;
  }
  const Views present{attention.key, attention.value};
  for (View* x : {&attention.key, &attention.value}) *x = x->sliced(2, 0, total);
  const Term behind = attention.lead(call, past.in_shape({batch, 1, 1, 1})) * -1;
  attention.allow(call,
                  lengths.in_shape({batch, 1, 1, 1}).of(Function::Greater, positions(call, total)));
  if (call.flag("causal", true)) attention.allow(call, behind.of(Function::GreaterOrEqual, 0));
  if (const Index window = call.integer("local_window_size", -1); window > 0)
    attention.allow(call, (behind * -1).of(Function::Greater, static_cast<double>(-window)));
  attention.add_bias(call, call[10]);
  return {merge_heads(tracer, attention.lower(call)[0]), present[0], present[1]};
}

Views lower_fused_matmul(OperatorCall& call) {
  const auto operand = [&](std::size_t slot, const std::string& side) {
    View x = call[slot];
    if (x.rank() < 2) return x;
    if (call.flag("transBatch" + side))
      x = x.permuted(joined(counting(1, x.rank() - 1), {0, x.rank() - 1}));
    return call.flag("trans" + side) ? x.transposed() : x;
  };
  const Term product(call, call.apply("MatMul", {operand(0, "A"), operand(1, "B")}));
  return {call.number("alpha", 1) == 1 ? product : product * call.number("alpha", 1)};
}

/// The operator without the attributes of its activation, and then that.
Views with_activation(OperatorCall& call, std::string_view name,
                      const std::vector<double>& parameters) {
  Attributes own = call.node.attributes;
  std::erase_if(own, [](const auto& entry) { return entry.first.starts_with("activation"); });
  const View x = biased(call, call.apply(name, {call[0], call[1], call[2]}, own), call[3]);
  const std::string activation = call.text("activation", "Identity");
  call.choice("activation",
              {"Identity", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish",
               "Clip", "Elu", "Softplus", "Softsign", "ThresholdedRelu"});
  Views inputs{x};
  Attributes attributes;
  for (std::size_t i = 0; i < std::min<std::size_t>(parameters.size(), 2); ++i) {
    if (activation == "Clip") inputs.push_back(call.tracer.scalar(parameters[i], x.type));
    attributes[i == 0 ? "alpha" : "beta"] = parameters[i];
  }
  return {call.apply(activation, inputs, attributes)};
}

Views lower_fused_gemm(OperatorCall& call) {
  std::vector<double> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (call.has(name)) parameters.push_back(call.number(name, 0));
  }
  return with_activation(call, "Gemm", parameters);
}

Views lower_fused_conv(OperatorCall& call) {
  return with_activation(call, "Conv", call.numbers("activation_params"));
}

constexpr auto kMicrosoftTransformers = std::to_array<NativeOperator>({
    {"com.microsoft.Attention", 2, 7,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
     "rotary_embedding_dim scale unidirectional",
     lower_self_attention, 2},
    {"com.microsoft.EmbedLayerNormalization", 1, 9, "epsilon mask_index_type",
     lower_embed_norm<false>, 3},
    {"com.microsoft.FusedConv", 2, 4,
     "activation activation_params auto_pad dilations group kernel_shape pads strides",
     lower_fused_conv},
    {"com.microsoft.FusedGemm", 2, 3,
     "activation activation_alpha activation_beta alpha beta transA transB", lower_fused_gemm},
    {"com.microsoft.FusedMatMul", 2, 2, "alpha transA transB transBatchA transBatchB",
     lower_fused_matmul},
    {"com.microsoft.GroupQueryAttention", 1, 17,
     "causal do_rotary k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
     "qk_norm_epsilon qk_output "
     "rotary_interleaved scale sliding_window_cache smooth_softmax softcap v_quant_type",
     lower_group_query_attention, 3},
    {"com.microsoft.MultiHeadAttention", 1, 10, "mask_filter_value num_heads scale unidirectional",
     lower_multi_head_attention, 4},
    {"com.microsoft.QAttention", 5, 9,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional",
     lower_quantised_attention, 2},
    {"com.microsoft.QEmbedLayerNormalization", 1, 18, "epsilon", lower_embed_norm<true>, 2},
    {"com.microsoft.RotaryEmbedding", 4, 4,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale", lower_microsoft_rotary},
    {"com.microsoft.SkipLayerNormalization", 3, 5, "epsilon", lower_skip_norm<true>, 4},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 3, 4, "epsilon", lower_skip_norm<false>, 4},
});

}  // namespace

std::span<const NativeOperator> microsoft_transformer_operators() { return kMicrosoftTransformers; }

}  // namespace caper::graph::detail
