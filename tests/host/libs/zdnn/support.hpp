#pragma once

#include <gmock/gmock.h>
#include <zdnn.h>

#include <cmath>
#include <cstring>

namespace caper::zdnn::test {

using Floats = std::vector<float>;

/// A transformed tensor with its descriptors. Without values it is an output.
struct ZTensor {
  ZTensor(zdnn_data_layouts layout, std::vector<std::uint32_t> sizes, zdnn_data_types type = FP32) {
    for (const std::uint32_t size : sizes) count *= size;
    sizes.resize(4);
    zdnn_init_pre_transformed_desc(layout, type, &plain, sizes[0], sizes[1], sizes[2], sizes[3]);
    if (type != INT8) allocate(zdnn_generate_transformed_desc(&plain, &transformed));
  }
  ZTensor(zdnn_data_layouts layout, const std::vector<std::uint32_t>& sizes, const Floats& values)
      : ZTensor(layout, sizes) {
    EXPECT_EQ(values.size(), count);
    EXPECT_EQ(zdnn_transform_ztensor(&tensor, values.data()), ZDNN_OK);
  }
  ZTensor(const ZTensor&) = delete;
  ZTensor& operator=(const ZTensor&) = delete;
  ~ZTensor() { zdnn_free_ztensor_buffer(&tensor); }

  /// Once the transformed descriptor has been generated, with this status.
  void allocate(zdnn_status generated, float scale = 0, float offset = 0) {
    ASSERT_EQ(generated, ZDNN_OK);
    zdnn_free_ztensor_buffer(&tensor);
    ASSERT_EQ(zdnn_init_quantized_ztensor_with_malloc(&plain, &transformed, scale, offset, &tensor),
              ZDNN_OK);
    // Padding that is read by mistake is NaN.
    std::memset(tensor.buffer, 0xFF, tensor.buffer_size);
  }

  void quantise(zdnn_quantized_transform_types kind, float scale, float offset,
                const void* values) {
    allocate(zdnn_generate_quantized_transformed_desc(&plain, kind, &transformed), scale, offset);
    if (values == nullptr) return;
    EXPECT_EQ(zdnn_transform_quantized_ztensor(&tensor, false, -128, 127, values), ZDNN_OK);
  }

  template <typename Element = float>
  [[nodiscard]] std::vector<Element> values() const {
    std::vector<Element> elements(count);
    EXPECT_EQ(zdnn_transform_origtensor(&tensor, elements.data()), ZDNN_OK);
    return elements;
  }

  operator zdnn_ztensor*() { return &tensor; }

  std::size_t count = 1;
  zdnn_tensor_desc plain{}, transformed{};
  zdnn_ztensor tensor{};
};

/// Whole numbers that DLFLOAT16 holds exactly, with no short period.
inline Floats sequence(std::size_t count) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % 1021);
  return values;
}

/// DLFLOAT16 has 10 significant bits.
inline void expect_near(const Floats& found, const Floats& wanted) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(found[i], wanted[i], std::abs(wanted[i]) / 512 + 1e-6) << "element " << i;
  }
}

}  // namespace caper::zdnn::test
