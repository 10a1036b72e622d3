#include "host/bindings/python/native/tables.hpp"

#include <fmt/core.h>

namespace caper::python {
namespace {

void check_block(const char* what, const std::vector<View>& blocks, std::size_t index,
                 const View& out) {
  const View& block = blocks[index];
  const char* flaw = block.type != blocks.front().type ? "has another type than the first"
                     : block.scale                     ? "can't be quantised"
                     : block.may_overlap(out)          ? "overlaps the output"
                                                       : nullptr;
  if (flaw != nullptr) throw std::invalid_argument(fmt::format("{} {} {}", what, index, flaw));
}

bool has_layout_of(const View& page, const View& first) {
  if (page.shape != first.shape) return false;
  for (std::size_t axis = 0; axis < page.shape.size(); ++axis) {
    if (page.shape[axis] > 1 && page.strides[axis] != first.strides[axis]) return false;
  }
  return true;
}

}  // namespace

Table table_of_rows(const std::vector<View>& arrays, const View& out) {
  if (arrays.empty()) throw std::invalid_argument("the table has no arrays");
  if (out.shape.size() != 2) throw std::invalid_argument("the output must be [bags, width]");
  const std::int64_t width = out.shape.back();
  Table table{.block = tensor::Tensor::in_block(arrays.front().tensor_type(), {width})};
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const View& rows = arrays[index];
    check_block("the table's array", arrays, index, out);
    if (rows.shape.empty() || rows.shape.size() > 2 || rows.shape.back() != width ||
        (width > 1 && rows.strides.back() != 1)) {
      throw std::invalid_argument(fmt::format(
          "the table's array {} must be a vector or a matrix, with contiguous rows of {} elements",
          index, width));
    }
    const std::int64_t count = rows.shape.size() == 2 ? rows.shape.front() : 1;
    const auto pitch = rows.strides.front() * static_cast<std::int64_t>(graph::size_of(rows.type));
    for (std::int64_t row = 0; row < count; ++row) {
      table.pointers.push_back(static_cast<const std::byte*>(rows.data) + row * pitch);
    }
  }
  return table;
}

Table table_of_pages(const std::vector<View>& pages, const View& out) {
  if (pages.empty()) throw std::invalid_argument("the cache has no pages");
  const View& first = pages.front();
  Table table{.block = tensor::Tensor::in_block(first.tensor_type(), first.shape, first.strides)};
  for (std::size_t index = 0; index < pages.size(); ++index) {
    check_block("page", pages, index, out);
    if (!has_layout_of(pages[index], first)) {
      throw std::invalid_argument(
          fmt::format("page {} has another shape or other strides than the first", index));
    }
    table.pointers.push_back(pages[index].data);
  }
  return table;
}

}  // namespace caper::python
