#include "host/libs/tensor/job_memory.hpp"

#include "afu/tensor/isa/plan/lowering.hpp"

namespace caper::tensor::detail {

HostPtr<const core::Operation> JobMemory::hold(std::span<const core::Operation> list) {
  core::Index workspace_bytes = 0;
  for (const core::Operation& operation : list) {
    workspace_bytes = std::max(workspace_bytes, core::Lowering(operation).workspace_bytes());
  }
  reserve(list.size_bytes() + static_cast<std::size_t>(workspace_bytes));
  std::byte* const data = start_.get() + kMargin;
  HostPtr<const core::Operation> next;
  for (std::size_t index = list.size(); index-- > 0;) {
    auto* copy = new (data + index * sizeof(core::Operation)) core::Operation(list[index]);
    copy->workspace = reinterpret_cast<std::uintptr_t>(data + list.size_bytes());
    copy->next = std::exchange(next, copy);
  }
  return next;
}

void JobMemory::reserve(std::size_t bytes) {
  const bool far_too_large = bytes_ / 4 > std::max(bytes, 16 * kPage);
  if (start_ && bytes <= bytes_ && !far_too_large) return;
  const std::size_t whole_pages = (bytes / kPage + 1) * kPage;
  start_.reset(
      static_cast<std::byte*>(::operator new(whole_pages + 2 * kMargin, std::align_val_t{kPage})));
  bytes_ = whole_pages;
}

}  // namespace caper::tensor::detail
