#pragma once

#include "tools/infer/settings.hpp"

namespace caper::infer {

/// Leaves in `settings.layers` what the statistics give as `model`.
void write_layers(const Settings& settings, const graph::Report& report,
                  tensor::Precision precision);

}  // namespace caper::infer
