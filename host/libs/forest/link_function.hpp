// From what the AFU has gathered for a row to its margins, its scores and its class.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace caper::forest::detail {

enum class Function : std::uint8_t {
  Identity,
  Sigmoid,
  Exp,
  Softplus,
  SignedSquare,
  Step,
  Probit,
  Softmax,
  SoftmaxOfNonzero,
  Sort,
  /// After the first, each score is the one before plus kLeastGap plus its margin's softplus.
  CumulativeSoftplus,
};

inline constexpr float kLeastGap = 1e-6F;

/// How a binary classifier with one margin scores its first class.
enum class FirstClass : std::uint8_t {
  None,
  Complement,  ///< One minus the second's score.
  Negation,    ///< The function of the negated margin.
};

struct LinkFunction {
  /// The second of two classes wins just if this margin is above the threshold.
  struct Decision {
    std::size_t margin;
    double threshold;
  };

  void finish_margins(std::span<double> margins) const;
  void score(std::span<const double> margins, std::span<double> scores) const;
  [[nodiscard]] std::int64_t choose(std::span<const double> margins,
                                    std::span<const double> scores) const;

  // These make the margins.
  bool nan_means_no_value = false;
  double divisor = 1;
  std::vector<double> offsets{};
  bool rounds_to_float = false;

  // These make the scores.
  Function function = Function::Identity;
  double slope = 1;
  FirstClass first_class = FirstClass::None;
  std::optional<Decision> decision{};  ///< Otherwise the first of the highest scores wins.
};

}  // namespace caper::forest::detail
