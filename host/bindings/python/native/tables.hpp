// Tables of pointers, made from arrays. The AFU trusts them, so all that it will read through one
// is checked to lie in those arrays.
#pragma once

#include "host/bindings/python/native/view.hpp"

namespace caper::python {

struct Table {
  [[nodiscard]] tensor::Tensor tensor() const { return {pointers, {pointers.size()}}; }

  std::vector<const void*> pointers{};
  tensor::Tensor block{};  ///< What each points to.
};

/// Of the rows of matrices, and of vectors, which must be as wide as `out`.
Table table_of_rows(const std::vector<View>& arrays, const View& out);
Table table_of_pages(const std::vector<View>& pages, const View& out);

}  // namespace caper::python
