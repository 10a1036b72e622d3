#include "host/libs/zdnn/descriptors.hpp"

#include <cstdarg>
#include <cstdlib>
#include <cstring>

namespace caper::zdnn {
namespace {

/// Of a layout that a program's array may have, or else 0.
int rank_of(zdnn_data_layouts layout) {
  switch (layout) {
    case ZDNN_1D:
      return 1;
    case ZDNN_2D:
    case ZDNN_2DS:
      return 2;
    case ZDNN_3D:
    case ZDNN_3DS:
      return 3;
    case ZDNN_4D:
    case ZDNN_4DS:
    case ZDNN_NHWC:
    case ZDNN_NCHW:
    case ZDNN_HWCK:
      return 4;
    default:
      return 0;
  }
}

zdnn_tensor_desc described(const zdnn_tensor_desc& plain, zdnn_data_layouts layout,
                           zdnn_data_formats format, zdnn_data_types type) {
  const Dims dims = transformed_dims(plain, layout);
  // What is too large stays so, for check_size() to refuse.
  const auto dim = [&](std::size_t axis) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(dims[axis], UINT32_MAX));
  };
  return {layout, format, type, dim(0), dim(1), dim(2), dim(3)};
}

void require_float(const zdnn_tensor_desc& plain) {
  require(is_float(plain.type), ZDNN_INVALID_TYPE, "the array must be FP32, FP16 or BFLOAT");
}

}  // namespace

std::size_t gates_in(zdnn_data_layouts layout) {
  if (layout == ZDNN_FICO || layout == ZDNN_BIDIR_FICO) return 4;
  return layout == ZDNN_ZRH || layout == ZDNN_BIDIR_ZRH ? 3 : 1;
}

bool is_float(zdnn_data_types plain) { return plain == FP32 || plain == FP16 || plain == BFLOAT; }

bool is_aligned(const void* buffer) {
  return reinterpret_cast<std::uintptr_t>(buffer) % kPageBytes == 0;
}

Dims transformed_dims(const zdnn_tensor_desc& plain, zdnn_data_layouts transformed) {
  Dims dims = dims_of(plain);
  std::fill(dims.begin(), dims.end() - rank_of(plain.layout), 1);
  if (plain.layout == ZDNN_2DS) std::swap(dims[0], dims[2]);
  if (plain.layout == ZDNN_3DS) std::swap(dims[0], dims[1]);
  if (plain.layout == ZDNN_NCHW) dims = {dims[0], dims[2], dims[3], dims[1]};
  // Each direction and each gate begins a stick.
  if (plain.layout == ZDNN_4DS && dims[1] != 1)
    dims = {dims[0], 1, dims[2], dims[1] * padded(dims[3])};
  if (gates_in(transformed) > 1) dims[3] = gates_in(transformed) * padded(dims[3]);
  if (transformed == ZDNN_BIDIR_FICO || transformed == ZDNN_BIDIR_ZRH) {
    require(dims[2] % 2 == 0, ZDNN_INVALID_SHAPE,
            "a bidirectional layer can't have given {} features", dims[2]);
    dims[2] = 2 * padded(dims[2] / 2);
  }
  return dims;
}

void check_plain(const zdnn_tensor_desc* desc) {
  require(desc != nullptr && rank_of(desc->layout) != 0, ZDNN_INVALID_LAYOUT,
          "the pre-transformed descriptor has no layout that an array can have");
  require(is_float(desc->type) || desc->type == INT8 || desc->type == INT32, ZDNN_INVALID_TYPE,
          "the pre-transformed descriptor has no type that an array can have");
}

void check_transformed(const zdnn_tensor_desc* desc) {
  require(desc != nullptr && desc->format <= ZDNN_FORMAT_4DWEIGHTS, ZDNN_INVALID_FORMAT,
          "the transformed format must be 4DFEATURE, 4DKERNEL or 4DWEIGHTS");
  require(desc->format == ZDNN_FORMAT_4DKERNEL
              ? desc->layout == ZDNN_HWCK
              : desc->layout == ZDNN_NHWC || gates_in(desc->layout) > 1,
          ZDNN_INVALID_LAYOUT, "the transformed layout does not suit its format");
  require(desc->type == ZDNN_BINARY_INT8 ||
              (desc->format != ZDNN_FORMAT_4DWEIGHTS &&
               (desc->type == ZDNN_DLFLOAT16 || desc->type == ZDNN_BINARY_INT32)),
          ZDNN_INVALID_TYPE, "the transformed type does not suit its format");
  check_size(*desc, ZDNN_INVALID_SHAPE, ZDNN_INVALID_SHAPE);
}

void check_size(const zdnn_tensor_desc& desc, zdnn_status dimension, zdnn_status bytes) {
  const Dims dims = dims_of(desc);
  for (std::uint8_t number = 1; number <= 4; ++number) {
    const std::size_t size = dims[4U - number];
    const std::size_t most = zdnn_get_max_for_dim(number);
    require(size >= 1 && size <= most, dimension, "dim{} is {}, but must be from 1 to {}", number,
            size, most);
  }
  // In two factors, as the whole product may overflow.
  zdnn_tensor_desc plane = desc;
  plane.dim4 = plane.dim3 = 1;
  const std::uint64_t most = zdnn_get_nnpa_max_tensor_size();
  require(zdnn_getsize_ztensor(&plane) <= most / (dims[0] * dims[1]), bytes,
          "with its padding, the tensor has more than {} bytes", most);
}

}  // namespace caper::zdnn

using namespace caper::zdnn;

void zdnn_init_pre_transformed_desc(zdnn_data_layouts layout, zdnn_data_types type,
                                    zdnn_tensor_desc* plain, ...) {
  std::array<std::uint32_t, 4> dims{1, 1, 1, 1};
  std::va_list sizes;
  va_start(sizes, plain);
  for (auto* dim = dims.end() - rank_of(layout); dim != dims.end(); ++dim)
    *dim = va_arg(sizes, std::uint32_t);
  va_end(sizes);
  *plain = {layout, ZDNN_FORMAT_4DFEATURE, type, dims[0], dims[1], dims[2], dims[3]};
}

zdnn_status zdnn_generate_transformed_desc(const zdnn_tensor_desc* plain,
                                           zdnn_tensor_desc* transformed) {
  return guarded(__func__, [&] {
    check_plain(plain);
    if (plain->type != INT32) require_float(*plain);
    const bool kernel = plain->layout == ZDNN_HWCK;
    *transformed = described(*plain, kernel ? ZDNN_HWCK : ZDNN_NHWC,
                             kernel ? ZDNN_FORMAT_4DKERNEL : ZDNN_FORMAT_4DFEATURE,
                             plain->type == INT32 ? ZDNN_BINARY_INT32 : ZDNN_DLFLOAT16);
  });
}

zdnn_status zdnn_generate_transformed_desc_concatenated(const zdnn_tensor_desc* plain,
                                                        zdnn_concat_info info,
                                                        zdnn_tensor_desc* transformed) {
  return guarded(__func__, [&] {
    require(CONCAT_RNN_TYPE(info) <= RNN_TYPE_GRU && CONCAT_PREV_LAYER(info) <= PREV_LAYER_BIDIR &&
                CONCAT_USAGE(info) <= USAGE_HIDDEN_BIASES,
            ZDNN_INVALID_CONCAT_INFO, "{:#x} has unknown flags", info);
    check_plain(plain);
    require_float(*plain);
    require(plain->layout == (CONCAT_USAGE(info) >= USAGE_BIASES ? ZDNN_2DS : ZDNN_3DS),
            ZDNN_INVALID_LAYOUT, "weights must be ZDNN_3DS, and biases ZDNN_2DS");
    const bool halves =
        CONCAT_USAGE(info) == USAGE_WEIGHTS && CONCAT_PREV_LAYER(info) == PREV_LAYER_BIDIR;

    const zdnn_data_layouts layout = CONCAT_RNN_TYPE(info) == RNN_TYPE_GRU
                                         ? (halves ? ZDNN_BIDIR_ZRH : ZDNN_ZRH)
                                         : (halves ? ZDNN_BIDIR_FICO : ZDNN_FICO);
    *transformed = described(*plain, layout, ZDNN_FORMAT_4DFEATURE, ZDNN_DLFLOAT16);
  });
}

zdnn_status zdnn_generate_quantized_transformed_desc(const zdnn_tensor_desc* plain,
                                                     zdnn_quantized_transform_types kind,
                                                     zdnn_tensor_desc* transformed) {
  return guarded(__func__, [&] {
    require(kind <= QUANTIZED_WEIGHTS_INT8, ZDNN_INVALID_TRANSFORM_TYPE, "the kind is unknown");
    check_plain(plain);
    require(plain->layout != ZDNN_4DS && plain->layout != ZDNN_NCHW && plain->layout != ZDNN_HWCK,
            ZDNN_INVALID_LAYOUT, "4DS, NCHW and HWCK can't be quantised");
    const bool weights = kind == QUANTIZED_WEIGHTS_INT8;
    require(!weights || plain->type == INT8, ZDNN_INVALID_TYPE, "quantised weights must be INT8");
    if (kind == QUANTIZED_DLFLOAT16 || plain->type != INT8) require_float(*plain);
    *transformed =
        described(*plain, ZDNN_NHWC, weights ? ZDNN_FORMAT_4DWEIGHTS : ZDNN_FORMAT_4DFEATURE,
                  kind == QUANTIZED_DLFLOAT16 ? ZDNN_DLFLOAT16 : ZDNN_BINARY_INT8);
  });
}

void zdnn_init_quantized_ztensor(zdnn_tensor_desc* plain, zdnn_tensor_desc* transformed,
                                 float scale, float offset, zdnn_ztensor* tensor) {
  tensor->pre_transformed_desc = plain;
  tensor->transformed_desc = transformed;
  tensor->is_transformed = false;
  tensor->rec_scale = scale != 0 ? 1 / scale : 0;
  tensor->offset = offset;
  std::memset(tensor->reserved, 0, sizeof tensor->reserved);
  std::memset(tensor->reserved2, 0, sizeof tensor->reserved2);
}

void zdnn_init_ztensor(zdnn_tensor_desc* plain, zdnn_tensor_desc* transformed,
                       zdnn_ztensor* tensor) {
  zdnn_init_quantized_ztensor(plain, transformed, 0, 0, tensor);
}

zdnn_status zdnn_allochelper_ztensor(zdnn_ztensor* tensor) {
  return guarded(__func__, [&] {
    check_transformed(tensor->transformed_desc);
    const std::uint64_t bytes = zdnn_getsize_ztensor(tensor->transformed_desc);
    tensor->buffer = std::aligned_alloc(kPageBytes, bytes);
    if (tensor->buffer == nullptr) throw std::bad_alloc();
    tensor->buffer_size = bytes;
  });
}

zdnn_status zdnn_init_quantized_ztensor_with_malloc(zdnn_tensor_desc* plain,
                                                    zdnn_tensor_desc* transformed, float scale,
                                                    float offset, zdnn_ztensor* tensor) {
  zdnn_init_quantized_ztensor(plain, transformed, scale, offset, tensor);
  return zdnn_allochelper_ztensor(tensor);
}

zdnn_status zdnn_init_ztensor_with_malloc(zdnn_tensor_desc* plain, zdnn_tensor_desc* transformed,
                                          zdnn_ztensor* tensor) {
  return zdnn_init_quantized_ztensor_with_malloc(plain, transformed, 0, 0, tensor);
}

zdnn_status zdnn_free_ztensor_buffer(const zdnn_ztensor* tensor) {
  return guarded(__func__, [&] {
    require(tensor->buffer != nullptr, ZDNN_INVALID_BUFFER, "the buffer is null");
    std::free(tensor->buffer);
  });
}

bool zdnn_is_quantized_ztensor(zdnn_ztensor* tensor) { return tensor->rec_scale != 0; }

void zdnn_reset_ztensor(zdnn_ztensor* tensor) { tensor->is_transformed = false; }
