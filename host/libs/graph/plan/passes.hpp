// What planning does to a traced program, in this order.
#pragma once

#include "host/libs/graph/plan/tracer.hpp"

namespace caper::graph::detail {

/// Layer norms, RMS norms, GELUs and softmaxes that were spelt out.
void fuse_formulas(Program& program);
/// An integer product takes in the quantising before it and the scales after it, and the card
/// takes over other conversions to and from bytes.
void fuse_quantised(Program& program, const Target& target);
/// A scale, a bias or a ReLU joins the product or the norm before it.
void fuse_epilogues(Program& program, const Target& target);
void fuse_attention(Tracer& tracer);
/// A step writes straight to where its result would be copied, and a norm reads what would be
/// widened.
void elide_copies(Program& program, const Target& target);
/// Orders placed steps so that the card's come in long runs.
void schedule(Program& program);
/// Gives each temporary its place, and gives the arena's size.
Index lay_out_arena(Program& program);

}  // namespace caper::graph::detail
