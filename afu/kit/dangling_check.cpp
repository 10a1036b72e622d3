#include <algorithm>
#include <caper/afu/task.hpp>
#include <string_view>

namespace caper::afu::detail {
namespace {

std::size_t hash_of(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

// Not inlined, so that all of its callers' variables lie above its own frame.
[[gnu::noinline]] void DanglingCheck::add(const volatile void* object) {
  const auto address = reinterpret_cast<std::uintptr_t>(object);
  if (address > reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)))
    lowest_ = std::min(lowest_, address);
}

void DanglingCheck::add_captures(std::span<const std::byte> lambda) {
  captures_ = lambda;
  hash_of_captures_ = hash_of(lambda);
}

bool DanglingCheck::is_dangling() const {
  return lowest_ < reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) ||
         (!captures_.empty() && hash_of(captures_) != hash_of_captures_);
}

}  // namespace caper::afu::detail
