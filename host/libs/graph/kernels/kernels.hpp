// The steps on the host, for what the card lacks. The views are bound, and those of the step's own
// are not looked at. Floats are worked on as doubles, but in a product.
#pragma once

#include "host/libs/graph/plan/program.hpp"

namespace caper::graph::detail {

/// Refuses an index out of range, or an integer division by zero.
void run_on_host(const Step& step, const Views& in, const Views& out);

void map_elements(const Step& step, const Views& in, const View& out);
void reduce_rows(const Step& step, const View& in, const View& out);
/// The scale at which the largest element is 127.
double int8_scale_of(const View& x);
void calibrate(const View& x, const View& scale, const View& zero_point);
void softmax_rows(const Step& step, const View& in, const View& out);
void normalise_rows(const Step& step, const Views& in, const View& out);
void multiply_matrices(const Step& step, const Views& in, const View& out);
void convolve(const Step& step, const Views& in, const View& out);
void pool_windows(const Step& step, const View& in, const Views& out);

}  // namespace caper::graph::detail
