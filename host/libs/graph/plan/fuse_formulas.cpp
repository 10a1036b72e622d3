#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/libs/graph/plan/passes.hpp"
#include "host/libs/graph/plan/use_def.hpp"

namespace caper::graph::detail {
namespace {

/// A product, as a number and the views that are no scalars.
struct Factors {
  double number = 1;
  Views views;
};

class FormulaMatcher {
 public:
  explicit FormulaMatcher(Program& program) : use_def_(program) {}

  [[nodiscard]] std::optional<Step> norm_ending_in(const Step& step) const {
    if (step.is(Function::Divide)) return norm_of(step.in[0], step.in[1]);
    if (!step.is(Function::Multiply)) return std::nullopt;
    for (const std::size_t side : {0U, 1U}) {
      const Step* inverse = use_def_.producer_of(step.in[side], Function::Divide);
      if (inverse != nullptr && use_def_.scalar(inverse->in[0]) == 1) {
        return norm_of(step.in[1 - side], inverse->in[1]);
      }
    }
    return std::nullopt;
  }

  /// x * 0.5 * (1 + curve), in any order.
  [[nodiscard]] std::optional<Step> gelu_ending_in(const Step& step) const {
    if (!step.is(Function::Multiply) && !step.is(Function::Divide)) return std::nullopt;
    for (const View& factor : factors_of(step.out[0], {}).views) {
      const auto [curved, one] = with_scalar(use_def_.producer_of(factor, Function::Add));
      const Step* curve = use_def_.producer_of(curved);
      if (curve == nullptr || one != 1) continue;
      const View x = curve->is(Function::Erf)    ? scaled_by(curve->in[0], 1 / std::numbers::sqrt2)
                     : curve->is(Function::Tanh) ? under_cubic(curve->in[0])
                                                 : View();
      const Factors all = factors_of(step.out[0], x);
      if (!x || !near(all.number, 0.5, x) ||
          !std::ranges::is_permutation(all.views, Views{x, factor}))
        continue;
      return Step{.kind = Kind::Map,
                  .in = {x},
                  .function = curve->is(Function::Erf) ? Function::GeluErf : Function::GeluTanh,
                  .operation = "Gelu"};
    }
    return std::nullopt;
  }

  /// exp(y) / sum(exp(y)) or y - log(sum(exp(y))), where y is x - max(x) along one axis.
  [[nodiscard]] std::optional<Step> softmax_ending_in(const Step& step) const {
    const Step* log =
        step.is(Function::Subtract) ? use_def_.producer_of(step.in[1], Function::Log) : nullptr;
    if (log == nullptr && !step.is(Function::Divide)) return std::nullopt;
    const View& sum = log != nullptr ? log->in[0] : step.in[1];
    const Step* adding = use_def_.writer_of(sum);
    const Step* power = adding != nullptr && adding->kind == Kind::Reduce
                            ? use_def_.writer_of(adding->in[0])
                            : nullptr;
    if (power == nullptr || !power->is(Function::Exp) ||
        step.in[0] != (log != nullptr ? power->in[0] : power->out[0]))
      return std::nullopt;
    const Step* shift = use_def_.producer_of(power->in[0], Function::Subtract);
    const Shape order = order_reduced(power->out[0], sum, Reduction::Sum);
    if (shift == nullptr || order.empty() ||
        order_reduced(shift->in[0], shift->in[1], Reduction::Max) != order)
      return std::nullopt;
    return Step{.kind = log != nullptr ? Kind::LogSoftmax : Kind::Softmax,
                .in = {shift->in[0].permuted(order)},
                .out = {step.out[0].permuted(order)},
                .layer = step.layer,
                .operation = log != nullptr ? "LogSoftmax" : "Softmax"};
  }

 private:
  /// If `result` is `x` reduced along one axis, the order that puts that axis last.
  [[nodiscard]] Shape order_reduced(const View& x, const View& result, Reduction reduction) const {
    const Step* step = use_def_.writer_of(result);
    if (step == nullptr || step->kind != Kind::Reduce || step->reduction != reduction ||
        step->axes != 1 || result.rank() != x.rank())
      return {};
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      Shape order = with_last({axis}, x.rank());
      if (x.permuted(order) == step->in[0] && result.permuted(order) == step->out[0]) return order;
    }
    return {};
  }

  /// As near as the type's constants, or six digits of them, can be.
  static bool near(double value, double wanted, const View& x) {
    return std::abs(value / wanted - 1) < (x.type == Type::Float32 ? 2e-6 : 4e-3);
  }

  /// The operand that is no scalar, and the one that is.
  [[nodiscard]] std::pair<View, double> with_scalar(const Step* step) const {
    for (std::size_t side = 0; step != nullptr && side < 2; ++side) {
      if (const auto value = use_def_.scalar(step->in[1 - side])) return {step->in[side], *value};
    }
    return {};
  }

  /// It does not look inside `whole`.
  [[nodiscard]] Factors factors_of(const View& product, const View& whole) const {
    constexpr int kMostTerms = 12;
    Factors factors;
    Views open{product};
    for (int seen = 0; !open.empty(); ++seen) {
      const View view = open.back();
      open.pop_back();
      const Step* step = view == whole || seen > kMostTerms ? nullptr : use_def_.producer_of(view);
      const auto divisor = step != nullptr && step->is(Function::Divide)
                               ? use_def_.scalar(step->in[1])
                               : std::nullopt;
      if (const auto value = use_def_.scalar(view)) {
        factors.number *= *value;
      } else if (step != nullptr && step->is(Function::Multiply)) {
        open.insert(open.end(), step->in.begin(), step->in.end());
      } else if (step != nullptr && divisor) {
        factors.number /= *divisor;
        open.push_back(step->in[0]);
      } else {
        factors.views.push_back(view);
      }
    }
    return factors;
  }

  /// The x of which `view` is x * factor.
  [[nodiscard]] View scaled_by(const View& view, double factor) const {
    const Step* step = use_def_.producer_of(view);
    if (step == nullptr || (!step->is(Function::Multiply) && !step->is(Function::Divide)))
      return {};
    const View x = with_scalar(step).first;
    const Factors found = factors_of(view, x);
    return x && found.views == Views{x} && near(found.number, factor, x) ? x : View();
  }

  /// The x of sqrt(2 / pi) * (x + 0.044715 * x^3).
  [[nodiscard]] View under_cubic(const View& view) const {
    const Step* sum =
        use_def_.producer_of(scaled_by(view, std::sqrt(2 / std::numbers::pi)), Function::Add);
    for (std::size_t side = 0; sum != nullptr && side < 2; ++side) {
      const View& x = sum->in[side];
      const Factors cubic = factors_of(sum->in[1 - side], x);
      if (cubic.views == Views{x, x, x} && near(cubic.number, 0.044715, x)) return x;
    }
    return {};
  }

  [[nodiscard]] const Step* mean_giving(const View& view) const {
    const Step* step = use_def_.producer_of(view, Kind::Reduce);
    return step != nullptr && step->reduction == Reduction::Mean && step->axes > 0 ? step : nullptr;
  }

  /// x / sqrt(mean(x * x) + epsilon), where x may be y - mean(y).
  [[nodiscard]] std::optional<Step> norm_of(const View& x, const View& deviation) const {
    const Step* root = use_def_.producer_of(deviation, Function::Sqrt);
    if (root == nullptr) return std::nullopt;
    const auto [variance, epsilon] = with_scalar(use_def_.producer_of(root->in[0], Function::Add));
    const Step* spread = mean_giving(variance);
    const Step* square =
        spread != nullptr ? use_def_.producer_of(spread->in[0], Function::Multiply) : nullptr;
    if (square == nullptr || square->in != Views{x, x}) return std::nullopt;
    Step norm{.kind = Kind::RmsNorm,
              .in = {x},
              .axes = spread->axes,
              .factor = epsilon,
              .operation = "RmsNorm"};
    const Step* centring = use_def_.producer_of(x, Function::Subtract);
    const Step* mean = centring != nullptr ? mean_giving(centring->in[1]) : nullptr;
    if (mean != nullptr && mean->in[0] == centring->in[0] && mean->axes == spread->axes) {
      norm.kind = Kind::LayerNorm;
      norm.in = mean->in;
      norm.operation = "LayerNormalization";
    }
    return norm;
  }

  UseDef use_def_;
};

}  // namespace

void fuse_formulas(Program& program) {
  const FormulaMatcher matcher(program);
  for (Step& step : program.steps) {
    if (step.kind != Kind::Map || !is_float(step.out[0].type)) continue;
    if (std::optional<Step> softmax = matcher.softmax_ending_in(step)) step = std::move(*softmax);
    if (step.kind != Kind::Map || !is_card_float(step.out[0].type)) continue;
    std::optional<Step> fused = matcher.norm_ending_in(step);
    if (!fused) fused = matcher.gelu_ending_in(step);
    if (!fused || fused->in[0].shape != step.out[0].shape) continue;
    fused->out = step.out;
    fused->layer = step.layer;
    step = std::move(*fused);
  }
  remove_dead_steps(program);
}

}  // namespace caper::graph::detail
