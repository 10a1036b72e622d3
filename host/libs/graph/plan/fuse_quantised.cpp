// Quantised layers, which files spell as an integer product between conversions.
#include "host/libs/graph/plan/passes.hpp"
#include "host/libs/graph/plan/use_def.hpp"

namespace caper::graph::detail {
namespace {

/// As a vector or a scalar, if it is the same for every row.
View by_column(View factors) {
  while (factors.rank() > 1) {
    if (factors.shape[0] != 1 && factors.strides[0] != 0) return {};
    factors = factors.at(0, 0);
  }
  return factors;
}

class QuantisedFuser {
 public:
  QuantisedFuser(Program& program, const Target& target) : use_def_(program), target_(target) {}

  void fuse(Step& step) const {
    if (step.kind == Kind::Copy && !replace(step, as_floats(step)))
      replace(step, dequantising(step, 0));
    if (step.is(Function::Subtract)) replace(step, dequantising(step, use_def_.scalar(step.in[1])));
    if (step.is(Function::Quantise)) replace(step, quantising(step));
    for (std::size_t side = 0; step.is(Function::Add) && side < 2; ++side)
      replace(step, biased(step.in[side], step.in[1 - side], step));
    for (std::size_t side = 0; step.is(Function::Multiply) && side < 2; ++side)
      replace(step, scaled(step.in[side], step.in[1 - side], step));
  }

 private:
  bool replace(Step& step, std::optional<Step> fused) const {
    if (!fused || (fused->kind == Kind::Requantise && fused->in[0].shape != step.out[0].shape))
      return false;
    fused->out = step.out;
    if (!target_.accepts(*fused)) return false;
    name_as_part(*fused, step.operation);
    step = std::move(*fused);
    return true;
  }

  [[nodiscard]] const Step* integer_product_giving(const View& view) const {
    const Step* step = use_def_.producer_of(view, Kind::Matmul);
    return step != nullptr && is_byte(step->in[kB].type) && use_def_.has_single_use(view) ? step
                                                                                          : nullptr;
  }

  [[nodiscard]] std::optional<Step> as_floats(const Step& cast) const {
    if (cast.in[0].type != Type::Int32 || cast.out[0].type != Type::Float32) return std::nullopt;
    const Step* product = integer_product_giving(cast.in[0]);
    return product != nullptr ? std::optional(*product) : std::nullopt;
  }

  /// An int32 bias joins the sums, so it is scaled with them.
  [[nodiscard]] std::optional<Step> biased(const View& sums, const View& bias,
                                           const Step& add) const {
    const Step* product = integer_product_giving(sums);
    if (product == nullptr || product->input(kBias) || sums.type != Type::Int32 ||
        bias.type != Type::Int32 || add.out[0].type != Type::Int32 ||
        sums.shape != add.out[0].shape)
      return std::nullopt;
    Step fused = *product;
    fused.in[kBias] = bias;
    return fused;
  }

  static Step requantising(const Step& step, double zero_point) {
    return {.kind = Kind::Requantise,
            .in = {step.in[0]},
            .zero_point = static_cast<Index>(zero_point),
            .layer = step.layer,
            .operation = step.operation};
  }

  static std::optional<Step> dequantising(const Step& step, std::optional<double> zero_point) {
    if (!zero_point || !is_byte(step.in[0].type) || step.in.back().type != step.in[0].type ||
        step.out[0].type != Type::Float32)
      return std::nullopt;
    return requantising(step, *zero_point);
  }

  /// The division before it stays, as the card would multiply by a reciprocal and round otherwise.
  [[nodiscard]] std::optional<Step> quantising(const Step& step) const {
    const std::optional<double> zero_point = use_def_.scalar(step.in[1]);
    if (!zero_point || !is_card_float(step.in[0].type) || !is_byte(step.out[0].type))
      return std::nullopt;
    return requantising(step, *zero_point);
  }

  [[nodiscard]] std::optional<Step> scaled(const View& values, const View& factors,
                                           const Step& multiply) const {
    if (values.type != Type::Float32 || !is_card_float(factors.type) ||
        !is_card_float(multiply.out[0].type) || values.shape != multiply.out[0].shape)
      return std::nullopt;
    if (const Step* product = integer_product_giving(values))
      return is_card_float(product->in[kBias].type) && product->in[kBias]
                 ? std::nullopt
                 : with_scales(*product, factors);
    const Step* conversion = use_def_.producer_of(values, Kind::Requantise);
    const std::optional<double> scale = use_def_.scalar(factors);
    if (conversion == nullptr || conversion->factor != 1 || !scale ||
        !use_def_.has_single_use(values))
      return std::nullopt;
    Step fused = *conversion;
    fused.factor = *scale;
    return fused;
  }

  [[nodiscard]] std::optional<Step> with_scales(Step product, View factors) const {
    product.in.resize(kCalibratedZero + 1);
    const Step* both = use_def_.producer_of(factors, Function::Multiply);
    if (take_in_quantising(product, factors)) return product;
    for (std::size_t side = 0; both != nullptr && side < 2; ++side) {
      if (!is_card_float(both->in[1 - side].type) || !take_in_quantising(product, both->in[side]))
        continue;
      factors = both->in[1 - side];
      break;
    }
    if (product.in[kScales]) return std::nullopt;
    product.in[kScales] = by_column(factors);
    return product.in[kScales] ? std::optional(std::move(product)) : std::nullopt;
  }

  /// If a Calibrate gave that scale for `a`, the product quantises `a` itself, and applies the
  /// scale.
  bool take_in_quantising(Step& product, const View& scale) const {
    const Step* calibration = use_def_.writer_of(scale);
    const Step* rounding = use_def_.writer_of(product.in[kA]);
    if (calibration == nullptr || calibration->kind != Kind::Calibrate || rounding == nullptr ||
        !rounding->is(Function::Quantise))
      return false;
    const Step* division = use_def_.producer_of(rounding->in[0], Function::Divide);
    const Index zero = calibration->out[1].buffer;
    if (division == nullptr || division->out[0].type != Type::Float32 ||
        division->in[1].buffer != scale.buffer || rounding->in[1].buffer != zero ||
        product.in[kZeroOfA].buffer != zero)
      return false;
    const std::optional<View> floats =
        seen_through(product.in[kA], rounding->out[0], division->in[0]);
    if (!floats) return false;
    product.in[kA] = *floats;
    product.in[kZeroOfA] = {};
    product.in[kCalibratedScale] = division->in[1];
    product.in[kCalibratedZero] = rounding->in[1];
    return true;
  }

  UseDef use_def_;
  const Target& target_;
};

}  // namespace

void fuse_quantised(Program& program, const Target& target) {
  const QuantisedFuser fuser(program, target);
  for (Step& step : program.steps) fuser.fuse(step);
  remove_dead_steps(program);
}

}  // namespace caper::graph::detail
