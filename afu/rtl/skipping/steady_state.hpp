#pragma once

#include "afu/rtl/skipping/trend_tracker.hpp"

namespace caper::rtl {

/// The bytes of the numbers that a variable is made of.
template <typename Type>
constexpr std::size_t word_bytes() {
  if constexpr (std::is_integral_v<Type>) {
    return sizeof(Type);
  } else {
    return word_bytes<std::remove_cvref_t<decltype(std::declval<Type&>()[0])>>();
  }
}

/// Proves that a design with constant inputs will go on as it did in the last period, a period
/// being one cycle or a few. Either its state is as it was, or only counters have changed. Then
/// another period is executed symbolically, which shows by induction for how long they only count.
class SteadyState {
 public:
  enum class Verdict : std::uint8_t { Changes, Undecided, Steady };

  // For the design's code.

  bool had_effect = false;  ///< It has used something outside its state, such as $display or DPI.
  bool is_watching = false;
  bool is_symbolic = false;
  TrendTracker tracker;
  /// Before a write to a memory, while it is watching.
  void note_write(const void* begin, std::size_t size);

  // For describe_state(), which calls the last one last.

  /// A large array, whose writes are noted so that it needn't be compared.
  void add_memory(const void* begin, std::size_t size);
  /// A number or an array of them, which the tracker can follow.
  template <typename Type>
  void add_variable(const Type& variable, std::uint8_t name) {
    variables_.push_back({{reinterpret_cast<const std::byte*>(&variable), sizeof variable, name},
                          word_bytes<Type>()});
  }
  void set_state(const void* begin, std::size_t size);

  [[nodiscard]] bool is_described() const { return !parts_.empty(); }
  void begin_period();
  /// After Undecided, the next period has begun.
  Verdict end_period();
  void stop();

  // After Steady.

  /// How many more periods it holds for.
  [[nodiscard]] std::uint64_t periods() const { return periods_; }
  /// How many of them must really run after advance(), to update what depends on the counters.
  [[nodiscard]] unsigned depth() const;
  void advance(std::uint64_t periods);

 private:
  struct Variable {
    Extent extent;
    std::size_t word;  ///< The bytes of each of its numbers.
  };
  struct Counter {
    Extent extent;
    std::uint64_t start;
    std::int64_t slope;
  };
  /// It changes in some other way, but only with the counters, as their parity does.
  struct Derived {
    Extent extent;
    unsigned depth;
  };

  [[nodiscard]] bool memories_are_unchanged() const;
  /// Calls `use` with each changed number and what it was. False if no variable has it.
  template <typename Use>
  bool for_each_change(Use use) const;
  Verdict guess_counters();
  Verdict check_counters();
  Verdict begin_symbolic_period();
  [[nodiscard]] bool is_derived(const Extent& extent) const;

  std::vector<Extent> memories_;
  std::vector<Variable> variables_;  ///< By address.
  Extent state_;
  std::vector<Extent> parts_;  ///< The state without its memories.
  std::vector<std::byte> snapshot_;
  std::vector<Extent> writes_;
  std::vector<std::byte> overwritten_;
  std::vector<Counter> counters_;
  std::vector<Derived> derived_;  ///< Kept from one proof to the next, as they take time to find.
  unsigned symbolic_periods_ = 0;
  std::uint64_t periods_ = 0;
};

}  // namespace caper::rtl
