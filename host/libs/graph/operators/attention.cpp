#include "host/libs/graph/operators/attention.hpp"

namespace caper::graph::detail {

View split_heads(Tracer& tracer, const View& x, Index heads) {
  if (x.rank() != 3 || heads < 1 || x.shape[2] % heads != 0)
    refuse("{} can't be split into {} heads", text_of(x.shape), heads);
  return tracer.reshape(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads})
      .permuted({0, 2, 1, 3});
}

View merge_heads(Tracer& tracer, const View& x) {
  return tracer.reshape(x.permuted({0, 2, 1, 3}),
                        {x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

void Attention::add_bias(OperatorCall& call, const View& extra) {
  if (!extra) return;
  const Term term = Term(call, extra).as(wider_float(query.type));
  bias = bias ? term + bias : term;
}

void Attention::allow(OperatorCall& call, const View& allowed, double filler) {
  add_bias(call, Term(call, call.tracer.scalar(0, wider_float(query.type))).where(allowed, filler));
}

Term Attention::lead(OperatorCall& call, const View& first) const {
  return positions(call, key.shape[2]) - (positions(call, query.shape[2], 1) + first);
}

void Attention::add_past(OperatorCall& call, const View& past_key, const View& past_value) {
  if (!past_key != !past_value) refuse("it needs both past keys and past values, or neither");
  if (!past_key) return;
  key = call.apply("Concat", {past_key, key}, {{"axis", 2}});
  value = call.apply("Concat", {past_value, value}, {{"axis", 2}});
}

Views Attention::lower(OperatorCall& call, Index stage) const {
  Tracer& tracer = call.tracer;
  const Shape scores_shape = joined(part_of(query.shape, 0, 3), {key.shape[2]});
  const Index heads = key.shape[1];
  if (!is_float(query.type) || heads == 0 || query.shape[1] % heads != 0 ||
      key.shape != Shape{query.shape[0], heads, key.shape[2], query.shape[3]} ||
      part_of(value.shape, 0, 3) != part_of(key.shape, 0, 3)) {
    refuse("the queries {}, keys {} and values {} don't fit", text_of(query.shape),
           text_of(key.shape), text_of(value.shape));
  }
  if (bias) static_cast<void>(bias.broadcast(scores_shape));
  const double factor = scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(query.shape[3]));
  const Shape shape = joined(part_of(query.shape, 0, 3), {value.shape[3]});
  if (stage < 0 && softcap == 0) {
    const View out = tracer.temporary(query.type, shape, query.stride_order());
    if (tracer.try_emit({.kind = Kind::Attention,
                         .in = {query, key, value, bias},
                         .out = {out},
                         .factor = factor}))
      return {out};
  }
  const auto grouped = [&](const View& x) {
    return Term(call, x)
        .as(wider_float(query.type))
        .in_shape({x.shape[0], heads, x.shape[1] / heads, x.shape[2], x.shape[3]});
  };
  const Term keys = grouped(key);
  const View products =
      tracer.matmul({.in = {grouped(query), keys.transposed()}, .factor = factor}, keys.type);
  const Term scores = keys.like(products).in_shape(scores_shape);
  const Term capped = softcap != 0 ? (scores / softcap).of(Function::Tanh) * softcap : scores;
  const Term biased = bias ? capped + bias : capped;
  Term weights = keys.like(call.apply("Softmax", {biased}));
  if (bias && bias.rank() > 0) {
    const Term highest = keys.like(bias).reduced(Reduction::Max, {bias.rank() - 1});
    weights = weights.where(call.apply("Not", {highest.of(Function::Equal, -HUGE_VAL)}), 0);
  }
  const Term out = keys.like(tracer.matmul(grouped(weights), grouped(value))).in_shape(shape);
  if (stage < 0) return {out.as(query.type)};
  if (stage > 3) refuse("there are no scores of the stage {}", stage);
  const std::array stages{scores, capped, biased, weights};
  return {out.as(query.type), stages.at(static_cast<std::size_t>(stage)).as(query.type)};
}

View rotated(OperatorCall& call, const View& x, const View& cos, const View& sin,
             bool interleaved) {
  const std::size_t last = x.rank() - 1;
  const Index pairs = cos.extent(-1);
  if (2 * pairs > x.shape[last] || sin.shape != cos.shape)
    refuse("the angles {} and {} don't fit {}", text_of(cos.shape), text_of(sin.shape),
           text_of(x.shape));
  const auto half = [&](const View& view, Index which) {
    return Term(call, interleaved ? view.sliced(last, which, pairs, 2)
                                  : view.sliced(last, which * pairs, pairs));
  };
  const auto rest = [&](const View& view) {
    return view.sliced(last, 2 * pairs, x.shape[last] - 2 * pairs);
  };
  const View out = call.tracer.temporary(x.type, x.shape, x.stride_order());
  const std::array turned{half(x, 0) * cos - half(x, 1) * sin, half(x, 0) * sin + half(x, 1) * cos};
  for (Index which = 0; const View& part : turned) call.tracer.copy(part, half(out, which++));
  call.tracer.copy(rest(x), rest(out));
  return out;
}

namespace {

void apply_masks(OperatorCall& call, Attention& attention, Index past) {
  Tracer& tracer = call.tracer;
  const Index keys = attention.key.shape[2];
  if (View mask = call[3]) {
    const bool flags = mask.type == Type::Bool;
    if (mask.rank() > 0 && mask.shape.back() < keys) {
      Shape after = filled(mask.rank(), 0);
      after.back() = keys - mask.shape.back();
      mask = padded(call, mask, filled(mask.rank(), 0), after,
                    tracer.scalar(flags ? 0 : -HUGE_VAL, mask.type));
    }
    flags ? attention.allow(call, mask) : attention.add_bias(call, mask);
  }
  Term first(call, tracer.scalar(static_cast<double>(past), Type::Int64));
  if (call[6]) {
    call.require_shape(6, {call[0].shape[0]});
    const Term lengths = first.like(call[6]).in_shape({call[6].size(), 1, 1, 1});
    attention.allow(call, lengths.of(Function::Greater, positions(call, keys)));
    first = lengths - static_cast<double>(attention.query.shape[2]);
  }
  const auto left = static_cast<double>(call.integer("left_window_size", -1));
  const auto right =
      call.flag("is_causal") ? 0 : static_cast<double>(call.integer("right_window_size", -1));
  if (left < 0 && right < 0) return;
  const Term lead = attention.lead(call, first);
  if (left >= 0) attention.allow(call, lead.of(Function::GreaterOrEqual, -left));
  if (right >= 0) attention.allow(call, (lead * -1).of(Function::GreaterOrEqual, -right));
}

Views lower_attention(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_rank(0, 3, 4);
  const bool merged = call[0].rank() == 3;
  const auto heads = [&](std::size_t slot, std::string_view count) {
    call.require_rank(slot, call[0].rank(), call[0].rank());
    return merged ? split_heads(tracer, call[slot], call.integer(count)) : call[slot];
  };
  Attention attention{.query = heads(0, "q_num_heads"),
                      .key = heads(1, "kv_num_heads"),
                      .value = heads(2, "kv_num_heads"),
                      .scale = call.number("scale", 0),
                      .softcap = call.number("softcap", 0)};
  attention.add_past(call, call[4], call[5]);
  apply_masks(call, attention, call[4] ? call[4].shape[2] : 0);
  const Views out = attention.lower(
      call, call.outputs() > 3 ? std::max<Index>(call.integer("qk_matmul_output_mode", 0), 0) : -1);
  return {merged ? merge_heads(tracer, out[0]) : out[0], attention.key, attention.value,
          out.back()};
}

Views lower_rotary_embedding(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_one_type(0, 3);
  call.require_rank(0, 3, 4);
  const bool merged = call[0].rank() == 3;
  const View x = merged ? split_heads(tracer, call[0], call.integer("num_heads")) : call[0];
  const Index width = call.integer("rotary_embedding_dim", 0);
  const auto angles = [&](std::size_t slot) {
    const View rows = call[3] ? call.apply("Gather", {call[slot], call[3]}) : call[slot];
    const Shape shape{x.shape[0], x.shape[2], (width > 0 ? width : x.shape[3]) / 2};
    return rows.broadcast(shape).with_axis(1);
  };
  const View out = rotated(call, x, angles(1), angles(2), call.flag("interleaved"));
  return {merged ? merge_heads(tracer, out) : out};
}

/// A token at a time, with a state of [batch, heads, the keys' width, the values' width].
Views lower_linear_attention(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const std::size_t rule = call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  if (static_cast<bool>(call[4]) != (rule < 2) || static_cast<bool>(call[5]) != (rule % 2 == 0))
    refuse("its decay and beta don't fit its update_rule");
  const auto input = [&](std::size_t slot, Index heads) {
    return Term(call, split_heads(tracer, tracer.cast(call[slot], Type::Float32), heads));
  };
  const Index key_heads = call.integer("kv_num_heads");
  const Index heads = call.integer("v_num_heads", 0) != 0 ? call.integer("v_num_heads") : key_heads;
  const Term values = input(2, heads);
  const Index batch = values.shape[0];
  const Index tokens = values.shape[2];
  const Index width = input(1, key_heads).shape[3];
  // As [batch, heads, those that share a state, tokens, width].
  const auto for_states = [&](const Term& x) {
    const Index own = x.shape[1];
    if (std::max(own, heads) % std::min(own, heads) != 0) refuse("its numbers of heads don't fit");
    const Index repeats = std::max<Index>(heads / own, 1);
    return x.like(x.with_axis(2).broadcast({batch, own, repeats, tokens, width}))
        .in_shape({batch, heads, own * repeats / heads, tokens, width});
  };
  const Term queries = for_states(input(0, call.integer("q_num_heads")));
  const Term keys = for_states(input(1, key_heads));
  const Shape shape{batch, heads, width, values.shape[3]};
  call.require_shape(3, shape);
  const Type kept = call[3] ? call[3].type : call[0].type;
  Term state(call, call[3] ? tracer.cast(call[3], Type::Float32)
                           : tracer.scalar(0, Type::Float32).broadcast(shape));
  const View decay =
      call[4] ? input(4, heads).of(Function::Exp).broadcast({batch, heads, tokens, width}) : View();
  const View rates =
      call[5] ? input(5, call[5].extent(-1)).broadcast({batch, heads, tokens, 1}) : View();
  const View out =
      tracer.temporary(call[0].type, {batch, tokens, heads, queries.shape[2], shape[3]});
  const View states =
      tracer.temporary(kept, {batch, call.outputs() > 2 ? tokens : 0, heads, width, shape[3]});
  const double scale = call.number("scale", 0) != 0 ? call.number("scale", 0)
                                                    : 1 / std::sqrt(static_cast<double>(width));
  for (Index token = 0; token < tokens; ++token) {
    const Term key = keys.like(keys.at(3, token));
    if (decay) state = state * decay.at(2, token).with_axis(3);
    Term update = values.like(values.sliced(2, token, 1));
    if (rates) update = (update - tracer.matmul(key, state)) * rates.sliced(2, token, 1);
    state = state + update * key.transposed().broadcast(shape);
    tracer.copy(
        tracer.matmul({.in = {queries.at(3, token), state}, .factor = scale}, Type::Float32),
        out.at(1, token));
    if (call.outputs() > 2) tracer.copy(state, states.at(1, token));
  }
  // This gives an address to those that have no elements.
  tracer.emit({.out = {tokens == 0 ? out : View(), tokens == 0 ? states : View()}});
  return {tracer.reshape(out, {batch, tokens, heads * queries.shape[2] * shape[3]}), state.as(kept),
          states};
}

constexpr auto kAttention = std::to_array<NativeOperator>({
    {"Attention", 3, 7,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size "
     "scale softcap softmax_precision",
     lower_attention, 4},
    {"LinearAttention", 3, 6, "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
     lower_linear_attention, 3},
    {"RotaryEmbedding", 3, 4, "interleaved num_heads rotary_embedding_dim", lower_rotary_embedding},
});

}  // namespace

std::span<const NativeOperator> attention_operators() { return kAttention; }

}  // namespace caper::graph::detail
