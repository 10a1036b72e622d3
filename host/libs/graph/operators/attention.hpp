// What ONNX's attention and ONNX Runtime's kinds of it are made of.
#pragma once

#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {

/// From [batch, tokens, heads * width] to [batch, heads, tokens, width], and back.
View split_heads(Tracer& tracer, const View& x, Index heads);
View merge_heads(Tracer& tracer, const View& x);

/// Each of the three is [batch, heads, tokens, width]. The keys and values may have fewer heads.
struct Attention {
  /// `extra` is added to the scores.
  void add_bias(OperatorCall& call, const View& extra);
  /// Gives the keys that are not allowed the bias `filler`.
  void allow(OperatorCall& call, const View& allowed, double filler = -HUGE_VAL);
  /// How far each key lies after each query, when the first query is at the position `first`.
  [[nodiscard]] Term lead(OperatorCall& call, const View& first) const;
  /// Puts these before the keys and values.
  void add_past(OperatorCall& call, const View& past_key, const View& past_value);
  /// The result, and if `stage` is from 0 to 3 the scores: as they are, capped, biased or weights.
  Views lower(OperatorCall& call, Index stage = -1) const;

  View query;
  View key;
  View value;
  View bias{};
  double scale = 0;  ///< By default it is one over the root of the width.
  double softcap = 0;
};

/// Turns the first pairs of each head of `x`, whose last axis is a head. The angles broadcast.
View rotated(OperatorCall& call, const View& x, const View& cos, const View& sin, bool interleaved);

}  // namespace caper::graph::detail
