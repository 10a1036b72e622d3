// What a program and its AFU have in common: addresses, jobs, registers and the descriptor.
// All are plain values, which own nothing and never block.
#pragma once

#if __cplusplus <= 201703L
#error "Caper needs C++20: compile with -std=c++20"
#endif

#include <caper/afu/job.h>

#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace caper {

namespace detail {

template <typename From, typename To>
using ConstLike = std::conditional_t<std::is_const_v<From>, const To, To>;

/// In the Itanium ABI, which Linux uses, a pointer to a data member is its offset.
template <typename Member, typename Class>
std::size_t offset_of(Member Class::* member) {
  static_assert(std::is_member_object_pointer_v<decltype(member)>);
  return std::bit_cast<std::size_t>(member);
}

template <std::size_t kBytes, int kWhich>
struct Padding {
  unsigned char bytes[kBytes]{};
};
template <int kWhich>
struct Padding<0, kWhich> {};

/// What crosses the MMIO interface for a register of that type.
template <typename T>
using RegisterBits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

}  // namespace detail

/// The address of a T in the program. It has a pointer's layout, but can't be dereferenced: an AFU
/// awaits caper::afu::read() and write() on it.
template <typename T>
class HostPtr {
 public:
  constexpr HostPtr() = default;
  constexpr HostPtr(std::nullptr_t) {}
  HostPtr(T* pointer) : address_(reinterpret_cast<std::uintptr_t>(pointer)) {}
  template <typename Other>
    requires std::is_convertible_v<Other*, T*> &&
             (std::is_void_v<T> || std::is_same_v<const Other, T>)
  constexpr HostPtr(HostPtr<Other> other) : address_(other.address()) {}

  [[nodiscard]] static constexpr HostPtr at(std::uint64_t address) {
    HostPtr pointer;
    pointer.address_ = address;
    return pointer;
  }
  [[nodiscard]] constexpr std::uint64_t address() const { return address_; }
  constexpr explicit operator bool() const { return address_ != 0; }

  /// The Other that lies `offset` bytes from here. It is const if T is.
  template <typename Other>
  [[nodiscard]] constexpr auto as(std::int64_t offset = 0) const {
    return HostPtr<detail::ConstLike<T, Other>>::at(address_ + static_cast<std::uint64_t>(offset));
  }

  /// The address of a member, as in `node.field(&Node::next)`; for a C array, of its first element.
  template <typename Member, typename Class>
    requires std::is_base_of_v<Class, T>
  [[nodiscard]] auto field(Member Class::* member) const {
    Member std::remove_const_t<T>::* const own = member;
    return as<std::remove_extent_t<Member>>(static_cast<std::int64_t>(detail::offset_of(own)));
  }

  // In elements, as for a pointer.
  template <std::convertible_to<std::int64_t> Count>
  constexpr HostPtr& operator+=(Count count) {
    static_assert(!std::is_void_v<T>, "use as<std::byte>() to count in bytes");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an element may well be a pointer.
    address_ += static_cast<std::uint64_t>(count) * sizeof(T);
    return *this;
  }
  template <std::convertible_to<std::int64_t> Count>
  constexpr HostPtr& operator-=(Count count) {
    return *this += 0 - static_cast<std::uint64_t>(count);
  }
  constexpr HostPtr& operator++() { return *this += 1; }
  constexpr HostPtr& operator--() { return *this -= 1; }
  constexpr HostPtr operator++(int) { return std::exchange(*this, *this + 1); }
  constexpr HostPtr operator--(int) { return std::exchange(*this, *this - 1); }
  template <std::convertible_to<std::int64_t> Count>
  constexpr HostPtr operator+(Count count) const {
    return HostPtr(*this) += count;
  }
  template <std::convertible_to<std::int64_t> Count>
  constexpr HostPtr operator-(Count count) const {
    return HostPtr(*this) -= count;
  }
  constexpr std::int64_t operator-(HostPtr start) const {
    return static_cast<std::int64_t>(address_ - start.address_) /
           static_cast<std::int64_t>(sizeof(T));
  }
  friend constexpr auto operator<=>(HostPtr, HostPtr) = default;

 private:
  std::uint64_t address_ = 0;
};

/// The size of a cache line on the card. An access that begins with a line and covers whole lines
/// takes the fewest commands.
inline constexpr std::size_t kAfuLineBytes = 128;

struct NoResults {};

/// A job as caper/afu/job.h lays it out, with your own types in it. Both are plain structs, whose
/// pointers are HostPtr. The two `unused` members are padding, and may change: don't name them.
template <typename Arguments, typename Results = NoResults>
struct alignas(128) Job {
  static_assert(sizeof(Arguments) <= 56, "a job has 56 bytes of arguments; point to any more");
  static_assert(sizeof(Results) <= 48, "a job has 48 bytes of results; point to any more");

  Arguments arguments{};
  [[no_unique_address]] detail::Padding<56 - sizeof(Arguments), 0> unused_arguments{};
  std::uint64_t flags = 0;
  Results results{};
  [[no_unique_address]] detail::Padding<48 - sizeof(Results), 1> unused_results{};
  std::uint64_t fault_address = 0;
  std::uint64_t status = CAPER_JOB_PENDING;
};

/// A Job, or a C struct of the same layout such as caper_walk_job.
template <typename T>
concept JobLayout =
    std::is_trivially_copyable_v<T> && sizeof(T) == 128 && offsetof(T, flags) == 56 &&
    offsetof(T, fault_address) == 112 && offsetof(T, status) == 120;

/// Names an MMIO register of 4 or 8 bytes, at a multiple of its size below 64 MiB. With a const T,
/// the program can only read it.
template <typename T>
struct Register {
  static_assert(std::is_trivially_copyable_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "a register holds a plain value of 4 or 8 bytes");
  using Value = std::remove_const_t<T>;

  std::uint32_t offset;
};

/// What an AFU says of itself.
struct Descriptor {
  std::uint16_t vendor = 0xCA9E;  ///< A placeholder, which is not registered.
  std::uint16_t device = 0x0001;
  std::uint32_t class_code = 0x120000;  ///< PCI's class for a processing accelerator.
  std::uint8_t revision = 0;
  std::uint16_t interrupts = 1;  ///< It may raise the numbers from 1 to this.
  /// 0 for dedicated mode. Otherwise it is in directed mode, for up to this many contexts at once.
  std::uint16_t contexts = 0;
};

/// The codes of the AFU errors that Caper itself raises.
inline constexpr std::uint64_t kViolationError = 0xCA9E'0000'0000'0001;
inline constexpr std::uint64_t kHaltError = 0xCA9E'0000'0000'0002;
inline constexpr std::uint64_t kExceptionError = 0xCA9E'0000'0000'0003;

}  // namespace caper
