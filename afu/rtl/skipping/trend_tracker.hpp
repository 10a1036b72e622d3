#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "afu/rtl/skipping/trend.hpp"

namespace caper::rtl {

/// Some bytes of one variable.
struct Extent {
  const std::byte* begin = nullptr;
  std::size_t size = 0;
  std::uint8_t name = 0;  ///< A hash of the variable's.

  [[nodiscard]] const std::byte* end() const { return begin + size; }
  [[nodiscard]] bool contains(const Extent& other) const {
    return begin <= other.begin && other.end() <= end();
  }
};

/// Executes a design symbolically. `caper build` makes a second copy of the functions that use
/// counters, in which each such statement is first given to this stack machine.
class TrendTracker {
 public:
  struct Entry {
    Extent extent;
    Trend trend;
  };

  /// By name: false if all variables with that hash are constant, and need no tracking yet.
  std::array<bool, 256> varies{};

  /// A value that no tracked variable has a part in.
  template <typename Type>
  void push(const Type& value) {
    if constexpr (std::is_integral_v<Type>) push_word(value, sizeof value);
    if constexpr (!std::is_integral_v<Type>) push_word(0, sizeof(Trend::value));
    if constexpr (std::is_floating_point_v<Type>) horizon_ = 0;
  }
  template <typename Type>
  void load(const Type& variable, std::uint8_t name) {
    load({reinterpret_cast<const std::byte*>(&variable), sizeof variable, name},
         std::is_integral_v<Type>);
  }
  /// Takes what is about to be assigned.
  template <typename Type>
  void store(const Type& variable, std::uint8_t name) {
    store({reinterpret_cast<const std::byte*>(&variable), sizeof variable, name},
          std::is_integral_v<Type>);
  }
  /// Takes the arguments of a function, whose result is known only while they are constant.
  template <typename Type>
  void call(unsigned arguments, const Type& result) {
    push(result);
    merge(arguments);
  }

  void apply(Operation operation);
  void resize(unsigned bits);
  void invert();
  /// Adds half the range of a signed number of that width, so that it compares as unsigned.
  void bias(unsigned bits);
  void extend_sign(unsigned from, unsigned to);
  /// Takes a value that must not change, such as an index.
  void require_constant();
  /// Takes a condition, which must not change.
  bool test();
  /// Stands in for a value that can't be followed.
  void give_up();

  void clear();
  /// What those bytes hold now.
  [[nodiscard]] Trend read(const Extent& extent, bool is_number) const;
  void write(const Extent& extent, const Trend& trend);
  /// The variables that are not constant.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// For how many periods the code takes the same path, with the same values where it needs them.
  [[nodiscard]] std::uint64_t horizon() const { return horizon_; }

 private:
  struct Operand {
    Trend trend;
    Extent source{};  ///< Of a whole array or wide variable.
  };

  void push_word(std::uint64_t value, std::size_t bytes);
  void load(const Extent& extent, bool is_number);
  void store(const Extent& extent, bool is_number);
  void merge(unsigned arguments);
  Trend pop();

  std::vector<Operand> stack_;
  std::vector<Entry> entries_;
  std::uint64_t horizon_ = kForever;
};

}  // namespace caper::rtl
