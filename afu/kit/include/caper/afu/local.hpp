// The AFU's own copies of the program's values. They never hold a pointer that could be followed.
#pragma once

#include <array>
#include <atomic>
#include <caper/layout.hpp>
#include <cstring>

namespace caper::afu {

using caper::Descriptor;
using caper::HostPtr;

template <typename T>
class Record;

namespace detail {

// std::bit_cast is a constant expression just if its result holds no pointer, reference or union.
template <typename T>
concept PointerFree =
    std::is_trivially_copyable_v<T> && std::is_copy_constructible_v<T> && requires {
      typename std::bool_constant<(
          static_cast<void>(std::bit_cast<T>(std::array<unsigned char, sizeof(T)>{})), true)>;
    };

template <typename T>
struct LocalOf {
  using Type = std::conditional_t<PointerFree<T>, T, Record<T>>;
};
template <>
struct LocalOf<void> {
  using Type = std::byte;
};
template <typename T>
struct LocalOf<T*> {
  using Type = HostPtr<T>;
};
template <typename T>
struct LocalOf<std::atomic<T>> : LocalOf<T> {};
template <typename T, std::size_t kCount>
struct LocalOf<T[kCount]> {
  using Type = std::array<typename LocalOf<std::remove_cv_t<T>>::Type, kCount>;
};
template <typename T, std::size_t kCount>
struct LocalOf<std::array<T, kCount>> : LocalOf<T[kCount]> {};

template <typename T>
T from_bytes(const void* bytes) {
  std::array<std::byte, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof copy);
  return std::bit_cast<T>(copy);
}

}  // namespace detail

/// What an AFU gets for a T of the program: a HostPtr for a pointer, a Record for a struct that has
/// pointers or unions in it or can't be copied, the value of a std::atomic, a std::array for an
/// array, bytes for void, and otherwise T itself.
template <typename T>
using Local = typename detail::LocalOf<std::remove_cv_t<T>>::Type;

/// A copy of a T, whose members are reached as `node[&Node::next]`. To take the T itself, raw
/// pointers and all, use std::bit_cast.
template <typename T>
class Record {
 public:
  /// Const, since changing this copy would change nothing.
  template <typename Member, typename Class>
  const Local<Member> operator[](Member Class::* member) const {
    return detail::from_bytes<Local<Member>>(&bytes_[offset_of<Member>(member)]);
  }

  template <typename Member, typename Class>
  void set(Member Class::* member, const Local<Member>& value) {
    std::memcpy(&bytes_[offset_of<Member>(member)], &value, sizeof value);
  }

 private:
  template <typename Member>
  static std::size_t offset_of(Member T::* member) {
    return caper::detail::offset_of(member);
  }

  std::array<std::byte, sizeof(T)> bytes_{};
};

}  // namespace caper::afu
