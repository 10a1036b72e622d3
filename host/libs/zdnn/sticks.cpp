#include "host/libs/zdnn/sticks.hpp"

namespace caper::zdnn {
namespace {

constexpr std::size_t kStickBytes = 128;

struct Tiling {
  explicit Tiling(const zdnn_tensor_desc& desc)
      : dims(dims_of(desc)),
        rows(desc.format == ZDNN_FORMAT_4DWEIGHTS ? 2 : 1),
        columns(kStickBytes / rows /
                (desc.type == ZDNN_BINARY_INT8 ? 1
                 : desc.type == ZDNN_DLFLOAT16 ? 2
                                               : 4)),
        strips((dims[3] + columns - 1) / columns),
        pages((dims[2] + 32 * rows - 1) / (32 * rows)) {}

  Dims dims;
  /// Of one stick. Quantised weights interleave two rows in it.
  std::size_t rows;
  std::size_t columns;
  std::size_t strips;  ///< Along dim1.
  std::size_t pages;   ///< Along dim2.
};

/// Calls `visit` with each element of the buffer and its place in row-major order.
template <typename Element, typename Visit>
void for_each_element(const zdnn_ztensor& tensor, Visit visit) {
  const auto [dims, rows, columns, strips, pages] = Tiling(*tensor.transformed_desc);
  const bool kernel = tensor.transformed_desc->format == ZDNN_FORMAT_4DKERNEL;
  for (std::size_t plane = 0; plane < dims[0] * dims[1]; ++plane) {
    for (std::size_t strip = 0; strip < strips; ++strip) {
      const std::size_t dim4 = plane / dims[1];
      const std::size_t outer = kernel ? strip * dims[0] + dim4 : dim4 * strips + strip;
      auto* const sticks =
          static_cast<Element*>(tensor.buffer) +
          (outer * dims[1] + plane % dims[1]) * pages * (kPageBytes / sizeof(Element));
      const std::size_t width = std::min(columns, dims[3] - strip * columns);
      for (std::size_t row = 0; row < dims[2]; ++row) {
        Element* const first = sticks + row / rows * rows * columns + row % rows;
        const std::size_t place = (plane * dims[2] + row) * dims[3] + strip * columns;
        for (std::size_t i = 0; i < width; ++i) visit(first[i * rows], place + i);
      }
    }
  }
}

template <typename Visit>
void visit_elements(const zdnn_ztensor& tensor, Visit visit) {
  switch (tensor.transformed_desc->type) {
    case ZDNN_BINARY_INT8:
      return for_each_element<std::int8_t>(tensor, visit);
    case ZDNN_BINARY_INT32:
      return for_each_element<std::int32_t>(tensor, visit);
    default:
      return for_each_element<Dlfloat>(tensor, visit);
  }
}

}  // namespace

bool Dense::fits_dlfloat() const { return std::ranges::all_of(values, fits); }

Dense unstick(const zdnn_ztensor& tensor) {
  Dense dense(dims_of(*tensor.transformed_desc));
  visit_elements(tensor, [values = dense.values.data()](auto element, std::size_t place) {
    values[place] = static_cast<float>(element);
  });
  return dense;
}

void stick(const Dense& dense, const zdnn_ztensor& tensor) {
  visit_elements(tensor, [values = dense.values.data()]<typename Element>(Element& element,
                                                                          std::size_t place) {
    element = static_cast<Element>(values[place]);
  });
}

}  // namespace caper::zdnn

uint64_t zdnn_getsize_ztensor(const zdnn_tensor_desc* transformed) {
  const caper::zdnn::Tiling tiling(*transformed);
  return tiling.dims[0] * tiling.dims[1] * tiling.pages * tiling.strips * caper::zdnn::kPageBytes;
}
