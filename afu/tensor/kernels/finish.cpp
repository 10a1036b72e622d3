// A product's epilogue: its scale, bias and activation.
#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

HWY_INLINE Floats compared(Comparison comparison, Floats x, Floats y) {
  const auto either = [&](auto mask) { return hn::IfThenElseZero(mask, all(1)); };
  switch (comparison) {
    case Comparison::Greater:
      return either(hn::Gt(x, y));
    case Comparison::GreaterEqual:
      return either(hn::Ge(x, y));
    case Comparison::Equal:
      return either(hn::Eq(x, y));
    case Comparison::NotEqual:
      return either(hn::Not(hn::Eq(x, y)));
    case Comparison::LessEqual:
      return either(hn::Le(x, y));
    default:
      return either(hn::Lt(x, y));
  }
}

/// `formula` takes a sum, its scale and its bias.
template <typename Formula>
HWY_INLINE void finish_rows(const Epilogue task, float alpha, Floats no_bias, Formula formula) {
  const auto scale_at = [&](Index j) {
    return task.scales != nullptr ? load(task.scales + j) : all(alpha);
  };
  const Index whole = task.columns / kLanes * kLanes;
  for (Index i = 0; i < task.rows; ++i) {
    const float* const sums = task.sums + i * task.pitch;
    const float* const bias = task.bias != nullptr ? task.bias + i * task.bias_pitch : nullptr;
    const auto result = [&](Index j) {
      return formula(load(sums + j), scale_at(j), bias != nullptr ? load(bias + j) : no_bias);
    };
    float* const out = task.out + i * task.out_pitch;
    for (Index j = 0; j < whole; j += kLanes) store(result(j), out + j);
    if (whole == task.columns) continue;
    float tail[kLanes];
    store(result(whole), tail);
    __builtin_memcpy(out + whole, tail,
                     sizeof(float) * static_cast<std::size_t>(task.columns - whole));
  }
}

}  // namespace

void finish(const Operation& operation, const Epilogue& task) {
  const bool relu = (operation.flags & kRelu) != 0;
  const float alpha = operation.alpha;
  if (operation.tensors[0].type == DataType::Int32) {
    return finish_rows(task, alpha, all(0), [relu](Floats sum, Floats /*scale*/, Floats bias) {
      const Ints total = hn::Add(bits_of(sum), bits_of(bias));
      return from_bits(relu ? hn::Max(total, all_ints(0)) : total);
    });
  }
  const Floats clip = all(operation.clip);
  const auto activated = [=](Floats x) { return relu ? rectified(x, clip) : canonical(x); };
  if (task.bias != nullptr && operation.tensors[3].type == DataType::Int32) {
    return finish_rows(task, alpha, all(0), [=](Floats sum, Floats scale, Floats bias) {
      return activated(
          hn::Mul(hn::ConvertTo(kFloats, hn::Add(bits_of(sum), bits_of(bias))), scale));
    });
  }
  const auto real = [integer = task.integer](Floats sum) {
    return integer ? hn::ConvertTo(kFloats, bits_of(sum)) : sum;
  };
  if (const auto comparison = Comparison{operation.mode}; comparison != Comparison::None) {
    return finish_rows(task, alpha, all(-0.0F), [=](Floats sum, Floats scale, Floats bias) {
      return activated(compared(comparison, hn::Mul(real(sum), scale), bias));
    });
  }
  finish_rows(task, alpha, all(-0.0F), [=](Floats sum, Floats scale, Floats bias) {
    return activated(fused(real(sum), scale, bias));
  });
}

}  // namespace caper::tensor::core::CAPER_ISA
