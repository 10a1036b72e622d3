// The rules for a tensor's two descriptors. The checks throw Refusal.
#pragma once

#include "host/libs/zdnn/sticks.hpp"

namespace caper::zdnn {

/// 4 for an LSTM's concatenated layouts, 3 for a GRU's, and otherwise 1.
std::size_t gates_in(zdnn_data_layouts layout);
bool is_float(zdnn_data_types plain);
bool is_aligned(const void* buffer);

/// The transformed dimensions of an array of this layout and shape.
Dims transformed_dims(const zdnn_tensor_desc& plain, zdnn_data_layouts transformed);

void check_plain(const zdnn_tensor_desc* desc);
void check_transformed(const zdnn_tensor_desc* desc);
/// zDNN's transforms and its operations give different statuses for the same faults.
void check_size(const zdnn_tensor_desc& desc, zdnn_status dimension, zdnn_status bytes);

}  // namespace caper::zdnn
