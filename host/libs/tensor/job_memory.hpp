#pragma once

#include <memory>
#include <span>

#include "afu/tensor/isa/layout.hpp"

namespace caper::tensor::detail {

/// What the AFU reads and writes beside the program's tensors: a job's list, and its workspace. It
/// shares no modelled page, so that where the heap puts it changes no cycle count.
class JobMemory {
 public:
  /// Replaces what it held with a linked copy of the list, and gives the address of the first.
  HostPtr<const core::Operation> hold(std::span<const core::Operation> list);

 private:
  static constexpr std::size_t kPage = 65536;
  /// Never touched. The model begins a page where it is first touched, or next to a page nearby.
  static constexpr std::size_t kMargin = 2 * kPage;

  struct Delete {
    void operator()(std::byte* start) const { ::operator delete(start, std::align_val_t{kPage}); }
  };

  void reserve(std::size_t bytes);

  std::unique_ptr<std::byte, Delete> start_;
  std::size_t bytes_ = 0;
};

}  // namespace caper::tensor::detail
