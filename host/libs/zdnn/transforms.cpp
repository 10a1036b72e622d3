// Between the program's arrays and transformed tensors. All of it runs on the host.
#include <cstdarg>
#include <cstring>

#include "host/libs/zdnn/descriptors.hpp"

namespace caper::zdnn {
namespace {

/// zDNN drops the lower half of a float, and so does not round.
struct TruncatedBFloat {
  explicit TruncatedBFloat(float value)
      : bits(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16)) {}
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

/// Calls `use` with the array as a pointer to its elements.
template <typename Use>
void with_elements(zdnn_data_types type, const void* array, Use use) {
  require(array != nullptr, ZDNN_INVALID_BUFFER, "the array is null");
  void* const data = const_cast<void*>(array);
  switch (type) {
    case INT8:
      return use(static_cast<std::int8_t*>(data));
    case INT32:
      return use(static_cast<std::int32_t*>(data));
    case BFLOAT:
      return use(static_cast<TruncatedBFloat*>(data));
    case FP16:
      return use(static_cast<tensor::Float16*>(data));
    default:
      return use(static_cast<float*>(data));
  }
}

/// Calls `visit` with each element of one gate's array, and the same element of `dense`.
template <typename Visit>
void pair_elements(const zdnn_ztensor& tensor, std::size_t gate, const void* array, Dense& dense,
                   Visit visit) {
  const zdnn_tensor_desc& plain = *tensor.pre_transformed_desc;
  const zdnn_data_layouts layout = tensor.transformed_desc->layout;
  const bool halves = layout == ZDNN_BIDIR_FICO || layout == ZDNN_BIDIR_ZRH;
  const bool directions = plain.layout == ZDNN_4DS;
  const bool planar = plain.layout == ZDNN_NCHW;
  const Dims dims = directions || planar ? dims_of(plain) : transformed_dims(plain, ZDNN_NHWC);
  const std::size_t step = planar ? dims[1] : 1;
  const auto first_of = [&](std::size_t dim4, std::size_t dim3, std::size_t dim2) {
    if (planar) return dense.row(dim4, dim2, 0) + dim3;
    if (directions) return dense.row(dim4, 0, dim2) + dim3 * padded(dims[3]);
    const std::size_t half = dims[2] / 2;
    if (halves && dim2 >= half) dim2 += padded(half) - half;
    return dense.row(dim4, dim3, dim2) + gate * padded(dims[3]);
  };
  with_elements(plain.type, array, [&](auto* element) {
    for (std::size_t plane = 0; plane < dims[0] * dims[1]; ++plane) {
      for (std::size_t row = 0; row < dims[2]; ++row) {
        float* const first = first_of(plane / dims[1], plane % dims[1], row);
        for (std::size_t i = 0; i < dims[3]; ++i) visit(*element++, first[i * step]);
      }
    }
  });
}

void check_buffer(const zdnn_ztensor& tensor) {
  require(tensor.buffer != nullptr && is_aligned(tensor.buffer), ZDNN_INVALID_BUFFER,
          "the buffer is null, or not aligned to 4 KiB");
}

void check_source(const zdnn_ztensor& tensor) {
  check_transformed(tensor.transformed_desc);
  check_buffer(tensor);
  require(tensor.is_transformed, ZDNN_INVALID_STATE, "the tensor has not been transformed");
}

void check_destination(const zdnn_ztensor& tensor) {
  check_transformed(tensor.transformed_desc);
  check_buffer(tensor);
  const std::uint64_t needed = zdnn_getsize_ztensor(tensor.transformed_desc);
  require(tensor.buffer_size >= needed, ZDNN_INVALID_BUFFER,
          "the buffer has {} bytes, but needs {}", tensor.buffer_size, needed);
  require(!tensor.is_transformed, ZDNN_INVALID_STATE,
          "the tensor is already transformed: call zdnn_reset_ztensor() first");
}

void check_descriptors_agree(const zdnn_ztensor& tensor) {
  const zdnn_tensor_desc& plain = *tensor.pre_transformed_desc;
  const zdnn_data_layouts layout = tensor.transformed_desc->layout;
  require(gates_in(layout) == 1 || plain.layout == ZDNN_2DS || plain.layout == ZDNN_3DS,
          ZDNN_INVALID_LAYOUT, "a gate must be ZDNN_2DS or ZDNN_3DS");
  require(transformed_dims(plain, layout) == dims_of(*tensor.transformed_desc), ZDNN_INVALID_SHAPE,
          "the two descriptors have different shapes");
}

/// Takes an array for each gate from `next_array`.
template <typename NextArray>
Dense gathered(const zdnn_ztensor& tensor, NextArray next_array) {
  check_descriptors_agree(tensor);
  Dense dense(dims_of(*tensor.transformed_desc));
  for (std::size_t gate = 0; gate < gates_in(tensor.transformed_desc->layout); ++gate) {
    pair_elements(tensor, gate, next_array(), dense,
                  [](auto element, float& value) { value = static_cast<float>(element); });
  }
  return dense;
}

template <typename NextArray>
void transform_to_dlfloat(zdnn_ztensor& tensor, bool saturate, NextArray next_array) {
  check_plain(tensor.pre_transformed_desc);
  check_destination(tensor);
  require(is_float(tensor.pre_transformed_desc->type) &&
              tensor.transformed_desc->type == ZDNN_DLFLOAT16,
          ZDNN_INVALID_TYPE, "this transforms only FP32, FP16 and BFLOAT, to DLFLOAT16");
  Dense dense = gathered(tensor, next_array);
  if (saturate) {
    for (float& value : dense.values) {
      if (std::isfinite(value)) value = std::clamp(value, -kLargestDlfloat, kLargestDlfloat);
    }
  }
  stick(dense, tensor);
  const bool numeric = dense.fits_dlfloat();
  // Only FP32 with saturation gets off with a warning.
  const bool warns = saturate && tensor.pre_transformed_desc->type == FP32;
  tensor.is_transformed = numeric || warns;
  require(numeric, warns ? ZDNN_ELEMENT_RANGE_VIOLATION : ZDNN_CONVERT_FAILURE,
          "an element is NaN, or too large for DLFLOAT16");
}

zdnn_status transform_arrays(const char* function, zdnn_ztensor* tensor, bool saturate,
                             std::va_list arrays) {
  return guarded(function, [&] {
    transform_to_dlfloat(*tensor, saturate, [&] { return va_arg(arrays, const void*); });
  });
}

zdnn_status store_limit(const char* function, zdnn_data_types transformed, zdnn_data_types plain,
                        bool most, void* limit) {
  return guarded(function, [&] {
    require((transformed == ZDNN_DLFLOAT16 && is_float(plain)) ||
                (transformed == ZDNN_BINARY_INT8 && (is_float(plain) || plain == INT8)) ||
                (transformed == ZDNN_BINARY_INT32 && plain == INT32),
            ZDNN_INVALID_TYPE, "there is no transform between these types");
    with_elements(plain, limit, [&]<typename Element>(Element* element) {
      if constexpr (std::integral<Element>) {
        *element = most ? std::numeric_limits<Element>::max() : std::numeric_limits<Element>::min();
      } else if (transformed == ZDNN_BINARY_INT8) {
        *element = Element(most ? 127.0F : -128.0F);
      } else {
        *element = Element((most ? 1.0F : -1.0F) * (plain == FP16 ? 65504 : kLargestDlfloat));
      }
    });
  });
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;

zdnn_status zdnn_transform_ztensor(zdnn_ztensor* tensor, ...) {
  std::va_list arrays;
  va_start(arrays, tensor);
  const zdnn_status status = transform_arrays(__func__, tensor, false, arrays);
  va_end(arrays);
  return status;
}

zdnn_status zdnn_transform_ztensor_with_saturation(zdnn_ztensor* tensor, ...) {
  std::va_list arrays;
  va_start(arrays, tensor);
  const zdnn_status status = transform_arrays(__func__, tensor, true, arrays);
  va_end(arrays);
  return status;
}

zdnn_status zdnn_transform_quantized_ztensor(zdnn_ztensor* tensor, bool saturate, int8_t clip_min,
                                             int8_t clip_max, const void* array) {
  return guarded(__func__, [&] {
    check_plain(tensor->pre_transformed_desc);
    check_destination(*tensor);
    const zdnn_tensor_desc& transformed = *tensor->transformed_desc;
    require(transformed.layout == ZDNN_NHWC, ZDNN_INVALID_LAYOUT,
            "kernels and gates can't be quantised");
    const auto only_array = [&] { return array; };
    if (transformed.type == ZDNN_DLFLOAT16)
      return transform_to_dlfloat(*tensor, saturate, only_array);

    const zdnn_data_types type = tensor->pre_transformed_desc->type;
    require(transformed.type == ZDNN_BINARY_INT8 &&
                (type == INT8 || (is_float(type) && transformed.format == ZDNN_FORMAT_4DFEATURE)),
            ZDNN_INVALID_TYPE, "there is no quantised transform between these types");
    Dense dense = gathered(*tensor, only_array);
    bool numeric = true;
    if (type != INT8) {
      require(clip_min < clip_max, ZDNN_INVALID_CLIPPING_VALUE, "clip_min is not below clip_max");
      require(fits(tensor->rec_scale) && rounded(tensor->rec_scale) != 0 && fits(tensor->offset),
              ZDNN_FUNC_RC_F001, "the scale or the offset is out of range");
      for (float& value : dense.values) {
        numeric = numeric && std::isfinite(value);
        value = static_cast<float>(
            clipped(double{value} * tensor->rec_scale + tensor->offset, clip_min, clip_max));
      }
    }
    stick(dense, *tensor);
    tensor->is_transformed = true;
    require(numeric, ZDNN_ELEMENT_RANGE_VIOLATION, "an element is NaN or infinite");
  });
}

zdnn_status zdnn_transform_origtensor(const zdnn_ztensor* tensor, void* array) {
  return guarded(__func__, [&] {
    check_plain(tensor->pre_transformed_desc);
    check_source(*tensor);
    const zdnn_tensor_desc& transformed = *tensor->transformed_desc;
    require(transformed.format == ZDNN_FORMAT_4DFEATURE, ZDNN_INVALID_FORMAT,
            "kernels and weights can't be transformed back");
    require(transformed.layout == ZDNN_NHWC, ZDNN_INVALID_LAYOUT,
            "gates can't be transformed back");
    const zdnn_data_types type = tensor->pre_transformed_desc->type;
    require(transformed.type == (type == INT32  ? ZDNN_BINARY_INT32
                                 : type == INT8 ? ZDNN_BINARY_INT8
                                                : ZDNN_DLFLOAT16),
            ZDNN_INVALID_TYPE, "there is no transform between these types");
    check_descriptors_agree(*tensor);
    Dense dense = unstick(*tensor);
    bool numeric = true;
    pair_elements(*tensor, 0, array, dense, [&]<typename Element>(Element& element, float value) {
      element = static_cast<Element>(value);
      numeric &= std::isfinite(static_cast<float>(element));
    });
    require(numeric, ZDNN_CONVERT_FAILURE,
            "an element is not a number, or is too large for the array's type");
  });
}

zdnn_status zdnn_reshape_ztensor(const zdnn_ztensor* from, zdnn_ztensor* to) {
  return guarded(__func__, [&] {
    check_source(*from);
    check_destination(*to);
    const zdnn_tensor_desc& source = *from->transformed_desc;
    const zdnn_tensor_desc& target = *to->transformed_desc;
    require(count_of(dims_of(source)) == count_of(dims_of(target)), ZDNN_INVALID_SHAPE,
            "the tensors have different numbers of elements");
    require(source.layout == target.layout && gates_in(source.layout) == 1, ZDNN_INVALID_LAYOUT,
            "the tensors must both be NHWC, or both HWCK");
    require(source.type == target.type, ZDNN_INVALID_TYPE, "the tensors have different types");
    stick(unstick(*from), *to);
    to->is_transformed = true;
  });
}

zdnn_status zdnn_getrange_ztensor(const zdnn_ztensor* tensor, float* min, float* max) {
  return guarded(__func__, [&] {
    check_source(*tensor);
    *min = -0.0F;
    *max = 0;
    for (const float value : unstick(*tensor).values) {
      *min = std::min(*min, value);
      *max = std::max(*max, value);
    }
  });
}

zdnn_status zdnn_get_max_limit(zdnn_data_types transformed, zdnn_data_types plain, void* limit) {
  return store_limit(__func__, transformed, plain, true, limit);
}

zdnn_status zdnn_get_min_limit(zdnn_data_types transformed, zdnn_data_types plain, void* limit) {
  return store_limit(__func__, transformed, plain, false, limit);
}
