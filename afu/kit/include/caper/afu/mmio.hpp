// An AFU's registers. Include <caper/afu.hpp>, which says what runs on which thread.
#pragma once

#include <caper/afu/task.hpp>
#include <caper/layout.hpp>

namespace caper::afu {

namespace detail {

/// In the AFU's register file for as long as it lives.
struct RegisterState {
  RegisterState(std::uint32_t at, std::uint32_t size, bool host_may_write, std::uint64_t initial);
  RegisterState(const RegisterState&) = delete;
  RegisterState& operator=(const RegisterState&) = delete;
  ~RegisterState();

  const std::uint32_t offset;
  const std::uint32_t bytes;
  const bool writable;
  std::uint64_t bits;
  bool has_new_write = false;
  Signal written;
};

template <typename T>
constexpr bool is_writable(Register<T> /*named*/) {
  return !std::is_const_v<T>;
}

}  // namespace detail

/// Holds the register that a caper::Register names: a member `Mmio<kCount> count;` is all that it
/// takes. Other offsets read as 0 and ignore writes. Two at one offset are an AFU error.
template <auto kRegister>
class Mmio {
  using Named = decltype(kRegister);
  using Bits = caper::detail::RegisterBits<typename Named::Value>;
  static constexpr bool kWritable = detail::is_writable(kRegister);
  static_assert(kRegister.offset % sizeof(Bits) == 0 && kRegister.offset < (64U << 20),
                "a register lies at a multiple of its size, below 64 MiB");

 public:
  using Value = typename Named::Value;

  Mmio() : Mmio(std::bit_cast<Value>(Bits{0})) {}
  explicit Mmio(Value initial)
      : state_(kRegister.offset, sizeof(Bits), kWritable, std::bit_cast<Bits>(initial)) {}

  [[nodiscard]] Value get() const { return std::bit_cast<Value>(static_cast<Bits>(state_.bits)); }
  void set(Value value) { state_.bits = std::bit_cast<Bits>(value); }

  /// Gives the value once the program has written it, at once if that has happened since the last
  /// call. A task that does nothing else between two calls sees every write.
  Task<Value> written() {
    static_assert(kWritable, "the program can't write a const register");
    while (!state_.has_new_write) co_await state_.written;
    state_.has_new_write = false;
    co_return get();
  }

 private:
  detail::RegisterState state_;
};

}  // namespace caper::afu
