// A row's element i goes to sum i mod 16, and those are added in halves. So no result depends on
// the width of the vectors, or on how the row was cut.
#include "afu/tensor/kernels/functions.hpp"
#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

constexpr Index kSums = RowState::kSums;
constexpr Index kVectors = kSums / kLanes;

/// The 16 partial results as one, in every lane.
template <typename Combine>
HWY_INLINE Floats combined(Floats* partial, Combine combine) {
  for (Index half = kVectors / 2; half > 0; half /= 2) {
    for (Index v = 0; v < half; ++v) partial[v] = combine(partial[v], partial[v + half]);
  }
  Floats all_sums = partial[0];
#pragma GCC unroll 4
  for (auto half = static_cast<std::int32_t>(kLanes / 2); half > 0; half /= 2) {
    const auto across = hn::IndicesFromVec(kFloats, hn::Xor(hn::Iota(kInts, 0), all_ints(half)));
    all_sums = combine(all_sums, hn::TableLookupLanes(all_sums, across));
  }
  return all_sums;
}

HWY_INLINE auto first_lanes(Index count) {
  return hn::FirstN(kFloats, static_cast<std::size_t>(HWY_MAX(HWY_MIN(count, kLanes), 0)));
}

/// Scales and masks a row of scores, up to `end`. Gives what to take from them before exp: their
/// maximum, or 0 if all are hidden. A NaN needs no care, as it will reach their sum.
HWY_INLINE Floats mask_scores(float* x, const float* mask, float scale, Index seen, Index end) {
  Floats most = all(-kInfinity);
  for (Index i = 0; i < end; i += kLanes) {
    const Floats added = mask != nullptr && i < seen ? load(mask + i) : all(-0.0F);
    // What is hidden stays so, even if its score is NaN or infinite.
    const auto shown = hn::AndNot(hn::Eq(added, all(-kInfinity)), first_lanes(seen - i));
    const Floats score =
        hn::IfThenElse(shown, fused(load(x + i), all(scale), added), all(-kInfinity));
    store(score, x + i);
    most = hn::IfThenElse(hn::Gt(score, most), score, most);
  }
  most = hn::MaxOfLanes(kFloats, most);
  return hn::IfThenZeroElse(hn::Eq(most, all(-kInfinity)), most);
}

/// Gives the reciprocal of the sum of the exponentials, or 0 if all are hidden.
HWY_INLINE Floats exponentiate(float* x, Floats most, Index end) {
  Floats partial[kVectors];
  for (Floats& sum : partial) sum = all(0);
  for (Index i = 0; i < end; i += kSums) {
    for (Index v = 0; v < kVectors; ++v) {
      const Floats weight = exponential(hn::Sub(load(x + i + v * kLanes), most));
      store(weight, x + i + v * kLanes);
      partial[v] = hn::Add(partial[v], weight);
    }
  }
  const Floats total = combined(partial, [](Floats a, Floats b) { return hn::Add(a, b); });
  return hn::IfThenZeroElse(hn::Eq(total, all(0)), hn::Div(all(1), total));
}

class RowPass {
 public:
  RowPass(const Operation& operation, const RowPiece& piece, RowState& state)
      : operation_(operation), piece_(piece), state_(state) {}

  void softmax(int pass);
  void normalise(int pass);
  void reduce();
  void find_range();
  void rotate() const;

 private:
  void log_of_sum();

  /// Folds `next(so_far, i)` over the piece into the 16 partial results, and gives their own fold.
  template <typename Next, typename Combine>
  HWY_INLINE float fold(float start, Next next, Combine combine) {
    float* kept = state_.sums.data();
    float sums[kSums];
    const Index turn = piece_.begin % kSums;
    const bool resumes = piece_.begin != 0;
    for (Index i = 0; resumes && i < kSums; ++i) sums[i] = kept[(i + turn) % kSums];
    Floats partial[kVectors];
    for (Index v = 0; v < kVectors; ++v)
      partial[v] = resumes ? load(sums + v * kLanes) : all(start);
    const Index count = piece_.count;
    Index i = 0;
    for (; i + kSums <= count; i += kSums) {
      for (Index v = 0; v < kVectors; ++v) partial[v] = next(partial[v], i + v * kLanes);
    }
    for (Index v = 0; v < kVectors; ++v, i += kLanes) {
      if (i < count) {
        partial[v] = hn::IfThenElse(first_lanes(count - i), next(partial[v], i), partial[v]);
      }
    }
    if (count != piece_.length) {
      for (Index v = 0; v < kVectors; ++v) store(partial[v], sums + v * kLanes);
      for (Index j = 0; j < kSums; ++j) kept[(j + turn) % kSums] = sums[j];
    }
    // Rotating the 16 sums does not change which of them are paired.
    return hn::GetLane(combined(partial, combine));
  }

  template <typename Next>
  HWY_INLINE float sum(Next next) {
    return fold(0, next, [](Floats a, Floats b) { return hn::Add(a, b); });
  }

  float total() {
    return sum([x = piece_.x](Floats so_far, Index i) { return hn::Add(so_far, load(x + i)); });
  }

  float squares_about(float centre) {
    return sum([x = piece_.x, centre](Floats so_far, Index i) {
      const Floats off = hn::Sub(load(x + i), all(centre));
      return fused(off, off, so_far);
    });
  }

  /// The least of the elements times `sign`.
  float least(float sign) {
    return fold(
        kInfinity,
        [x = piece_.x, sign](Floats so_far, Index i) {
          return smaller(so_far, hn::Mul(load(x + i), all(sign)));
        },
        [](Floats a, Floats b) { return smaller(a, b); });
  }

  template <typename Formula>
  HWY_INLINE void write(Formula formula) const {
    float* const out = piece_.out;
    const Index count = piece_.count;
    for (Index i = 0; i < count; i += kLanes) store(canonical(formula(i)), out + i);
  }

  void find_extreme(float sign);

  const Operation& operation_;
  RowPiece piece_;
  RowState& state_;
};

/// The largest term is 1, and is kept apart, so that a sum of little more than 1 keeps its digits.
void RowPass::log_of_sum() {
  const float* x = piece_.x;
  const Floats most = all(state_.centre);
  if (piece_.begin == 0) state_.index = 0;
  for (Index i = 0; i < piece_.count; ++i) state_.index += x[i] == state_.centre ? 1 : 0;
  const float lesser = sum([=](Floats so_far, Index i) {
    const Floats below = hn::Sub(load(x + i), most);
    return hn::Add(so_far, hn::IfThenZeroElse(hn::Eq(below, all(0)), exponential(below)));
  });
  const float rest = lesser + static_cast<float>(state_.index - 1);
  const float whole = 1 + rest;
  state_.factor = whole == 1 ? rest : hn::GetLane(logarithm(all(whole))) * (rest / (whole - 1));
}

void RowPass::softmax(int pass) {
  const bool logarithmic = (operation_.flags & kLogarithm) != 0;
  const Index given = piece_.count;
  // The second pass can leave its exponentials for the third.
  const bool keeps = given == piece_.length && !logarithmic;
  if (operation_.count != 0) {
    piece_.count = HWY_MAX(HWY_MIN(given, operation_.count - piece_.begin), 0);
  }
  const float* x = piece_.x;
  float* out = piece_.out;
  if (pass == 0) {
    state_.centre = -least(-1);
    return;
  }
  const Floats most = all(state_.centre);
  if (pass == 1 && logarithmic) return log_of_sum();
  if (pass == 1) {
    const Floats total = all(sum([=](Floats so_far, Index i) {
      const Floats weight = exponential(hn::Sub(load(x + i), most));
      if (keeps) store(weight, out + i);
      return hn::Add(so_far, weight);
    }));
    state_.factor = hn::GetLane(hn::Div(all(1), total));
    return;
  }
  const Floats factor = all(state_.factor);
  write([=](Index i) {
    if (keeps) return hn::Mul(load(out + i), factor);
    const Floats below = hn::Sub(load(x + i), most);
    return logarithmic ? hn::Sub(below, factor) : hn::Mul(exponential(below), factor);
  });
  for (Index i = piece_.count; i < given; ++i) out[i] = logarithmic ? -kInfinity : 0;
}

/// A norm that does not centre its rows begins at pass 1.
void RowPass::normalise(int pass) {
  const Feature code = operation_.code;
  const auto length = static_cast<float>(piece_.length);
  if (pass == 0) {
    state_.centre = total() / length;
    return;
  }
  const float centre = code == Feature::LayerNorm || code == Feature::Moments ? state_.centre : 0;
  if (pass == 1) {
    const float squares = squares_about(centre);
    const float epsilon = operation_.alpha;
    if (code == Feature::Moments) {
      const bool sample = (operation_.flags & kSample) != 0 && piece_.length > 0;
      state_.factor = squares / static_cast<float>(piece_.length - (sample ? 1 : 0));
    } else if (code == Feature::L2Normalise) {
      state_.factor = 1 / hn::GetLane(at_least(hn::Sqrt(all(squares)), all(epsilon)));
    } else {
      state_.factor = 1 / __builtin_sqrtf(squares / length + epsilon);
    }
    return;
  }
  write([centre, factor = state_.factor, piece = piece_](Index i) {
    return fused(hn::Mul(hn::Sub(load(piece.x + i), all(centre)), all(factor)),
                 piece.second != nullptr ? load(piece.second + i) : all(1),
                 piece.third != nullptr ? load(piece.third + i) : all(-0.0F));
  });
}

/// The first one wins, and NaN beats every number.
void RowPass::find_extreme(float sign) {
  const float best = least(sign) * sign;
  const bool lost = __builtin_isnan(best);
  const bool as_before = lost ? __builtin_isnan(state_.centre) : best == state_.centre;
  if (piece_.begin != 0 && as_before) return;
  Index i = 0;
  while (lost ? !__builtin_isnan(piece_.x[i]) : piece_.x[i] != best) ++i;
  state_.centre = best;
  state_.index = piece_.begin + i;
}

void RowPass::reduce() {
  const auto reduction = Reduction{operation_.mode};
  const float sign = reduction == Reduction::Min || reduction == Reduction::ArgMin ? 1 : -1;
  if (operation_.code == Feature::Distance) {
    state_.centre = __builtin_sqrtf(sum([piece = piece_](Floats so_far, Index i) {
      const Floats off = hn::Sub(load(piece.x + i), load(piece.second + i));
      return fused(off, off, so_far);
    }));
  } else if (operation_.code != Feature::ReduceExtreme) {
    state_.centre =
        total() / (operation_.code == Feature::ReduceMean ? static_cast<float>(piece_.length) : 1);
  } else if (reduction >= Reduction::ArgMin) {
    find_extreme(sign);
  } else {
    state_.centre = least(sign) * sign;
  }
}

/// Of 0 and the elements. A NaN makes both NaN.
void RowPass::find_range() {
  constexpr Index kChains = 4;
  const bool resumes = piece_.begin != 0;
  Floats least[kChains], most[kChains];
  for (Index v = 0; v < kChains; ++v) least[v] = most[v] = all(0);
  auto numbers = hn::Eq(all(0), all(0));
  const auto take = [&](Index v, Floats x) {
    least[v] = hn::Min(least[v], x);
    most[v] = hn::Max(most[v], x);
    numbers = hn::And(numbers, hn::Eq(x, x));
  };
  const float* const x = piece_.x;
  Index i = 0;
  for (; i + kChains * kLanes <= piece_.count; i += kChains * kLanes) {
#pragma GCC unroll 4
    for (Index v = 0; v < kChains; ++v) take(v, load(x + i + v * kLanes));
  }
  for (; i < piece_.count; i += kLanes)
    take(0, hn::IfThenElseZero(first_lanes(piece_.count - i), load(x + i)));
#pragma GCC unroll 3
  for (Index v = 1; v < kChains; ++v) {
    take(0, least[v]);
    take(0, most[v]);
  }
  if (resumes) {
    take(0, all(state_.centre));
    take(0, all(state_.factor));
  }
  // Processors differ in which zero they keep, and adding one makes it +0.
  const float nan_or_zero = hn::AllTrue(kFloats, numbers) ? 0 : __builtin_nanf("");
  state_.centre = hn::GetLane(hn::MinOfLanes(kFloats, least[0])) + nan_or_zero;
  state_.factor = hn::GetLane(hn::MaxOfLanes(kFloats, most[0])) + nan_or_zero;
}

void RowPass::rotate() const {
  const Index half = piece_.count / 2;
  const float* x = piece_.x;
  for (const Index side : {0, 1}) {
    for (Index i = 0; i < half; i += kLanes) {
      const Floats across = hn::Mul(load(x + (1 - side) * half + i), load(piece_.third + i));
      store(canonical(fused(load(x + side * half + i), load(piece_.second + i),
                            side == 0 ? hn::Neg(across) : across)),
            piece_.out + side * half + i);
    }
  }
}

}  // namespace

void row_pass(const Operation& operation, int pass, const RowPiece& piece, RowState& state) {
  RowPass row(operation, piece, state);
  switch (operation.code) {
    case Feature::Softmax:
      return row.softmax(pass);
    case Feature::LayerNorm:
    case Feature::Moments:
      return row.normalise(pass);
    case Feature::RmsNorm:
    case Feature::L2Normalise:
      return row.normalise(pass + 1);
    case Feature::Rotary:
      return row.rotate();
    case Feature::Calibrate:
      return row.find_range();
    default:
      return row.reduce();
  }
}

// A short row waits on each of its folds, so several rows go through each pass together.
void weigh(const Scores& task) {
  constexpr Index kTogether = 4;
  for (Index first = 0; first < task.rows; first += kTogether) {
    const Index rows = HWY_MIN(kTogether, task.rows - first);
    const auto x = [&](Index i) { return task.values + (first + i) * task.pitch; };
    const auto seen = [&](Index i) {
      return HWY_MAX(HWY_MIN(task.seen + first + i, task.keys), 0);
    };
    const Index end = round_up(seen(rows - 1), kSums);
    Floats found[kTogether];
    for (Index i = 0; i < rows; ++i) {
      const float* const mask =
          task.mask != nullptr ? task.mask + (first + i) * task.mask_pitch : nullptr;
      found[i] = mask_scores(x(i), mask, task.scale, seen(i), end);
    }
    for (Index i = 0; i < rows; ++i) found[i] = exponentiate(x(i), found[i], end);
    for (Index i = 0; i < rows; ++i) {
      float* const row = x(i);
      const Index shown = seen(i), keys = task.keys;
      Index key = 0;
      const bool dropped = task.drops_nan && __builtin_isnan(hn::GetLane(found[i]));
      for (; key < shown && !dropped; key += kLanes)
        store(hn::IfThenElseZero(first_lanes(shown - key), hn::Mul(load(row + key), found[i])),
              row + key);
      for (; key < keys; key += kLanes) store(all(0), row + key);
    }
  }
}

}  // namespace caper::tensor::core::CAPER_ISA
