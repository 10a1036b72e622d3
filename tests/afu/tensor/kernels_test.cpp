// The other tests use the fastest kernels. This holds every set that the processor can run to them.
#include "afu/tensor/kernels/kernels.hpp"
#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

using core::Kernels;

class KernelResults {
 public:
  KernelResults(const Kernels& kernels, std::uint64_t seed)
      : kernels_(kernels), rng_(seed), count_(rng_.size(300)) {
    const bool odd = rng_.one_in(3);
    for (float& value : in_) {
      const auto any = std::bit_cast<float>(static_cast<std::uint32_t>(rng_.engine()()));
      value = odd && rng_.one_in(9) ? rng_.pick({any, any, 0.0F, -0.0F, INFINITY, NAN})
                                    : static_cast<float>(rng_.real(-9, 9));
    }
    maps();
    rows();
    conversions();
    products();
    weights();
  }

  std::vector<std::vector<std::uint32_t>> results;

 private:
  static constexpr Index kPitch = 320;
  static constexpr Index kMostRows = 44, kMostColumns = 150, kMostDepth = 1040;

  void keep(Index count) {
    auto& bits = results.emplace_back(static_cast<std::size_t>(count));
    std::memcpy(bits.data(), out_.data(), bits.size() * sizeof(float));
  }

  void maps() {
    std::array<const float*, core::kSlots> inputs{};
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) inputs[slot] = &in_[slot * kPitch];
    for (auto code = static_cast<std::uint8_t>(Feature::Add); Feature{code} <= Feature::Transform;
         ++code) {
      kernels_.map({.code = Feature{code}, .alpha = 0.3F, .clip = 5}, inputs.data(), out_.data(),
                   count_);
      keep(count_);
    }
    for (std::uint8_t cell = 0; cell < 5; ++cell) {
      kernels_.map({.code = Feature::Lstm, .mode = cell}, inputs.data(), out_.data(), count_);
      keep(count_);
    }
    for (const Feature code : {Feature::MaxPool, Feature::AveragePool}) {
      kernels_.pool(code, {in_.data(), 2, 3 * kPitch, 3, kPitch, count_, 6, out_.data()});
      keep(count_);
    }
    const std::array<std::int32_t, 3> taps{0, 2 * kPitch, 9};
    const Index pixels = rng_.between(1, 16);
    std::vector<float> sums(static_cast<std::size_t>(pixels * kPitch));
    kernels_.convolve_depthwise(
        {in_.data(), kPitch, taps.data(), 3, &in_[5], pixels, count_, sums.data(), kPitch});
    kernels_.finish({},
                    {sums.data(), kPitch, nullptr, 0, out_.data(), count_, pixels, count_, false});
    keep(pixels * count_);
  }

  void rows() {
    using enum Feature;
    const Index even = count_ / 2 * 2;
    for (const auto& [code, passes] : {std::pair{Softmax, 3},
                                       {LayerNorm, 3},
                                       {RmsNorm, 2},
                                       {L2Normalise, 2},
                                       {Rotary, 1},
                                       {Distance, 1},
                                       {ReduceSum, 1},
                                       {Calibrate, 1},
                                       {ReduceExtreme, 1}}) {
      core::RowState state{};
      const core::Operation operation{.code = code,
                                      .mode = static_cast<std::uint8_t>(Reduction::Max)};
      for (int pass = 0; pass < passes; ++pass) {
        kernels_.row_pass(operation, pass,
                          {in_.data(), &in_[kPitch], &in_[2 * kPitch], out_.data(), 0, even, even},
                          state);
      }
      out_[static_cast<std::size_t>(even)] = std::isnan(state.centre) ? NAN : state.centre;
      keep(even + 1);
    }
  }

  void conversions() {
    std::vector<std::byte> narrow(4 * kPitch);
    for (const DataType type : {kF16, kBf16, DataType::Int8, DataType::UInt8, DataType::Int32}) {
      const core::View format{.type = type, .zero_point = 3, .scale = 0.1F, .reciprocal = 10};
      kernels_.narrow(in_.data(), format, narrow.data(), count_);
      kernels_.widen(narrow.data(), format, out_.data(), count_);
      keep(count_);
    }
    kernels_.quantise(in_.data(), 0.05F, 99, reinterpret_cast<std::uint8_t*>(narrow.data()),
                      count_);
    kernels_.widen(narrow.data(), {.type = DataType::UInt8}, out_.data(), count_);
    keep(count_);
    kernels_.round(in_.data(), {}, Precision::BFloat16, out_.data(), count_);
    keep(count_);
  }

  void weights() {
    constexpr Index kRows = 6;
    std::copy_n(in_.begin(), kRows * kPitch, out_.begin());
    kernels_.weigh({out_.data(), kPitch, &in_[9 * kPitch], 1, kRows, count_,
                    rng_.between(-2, count_), rng_.pick({0.3F, 9.0F}), rng_.one_in(2)});
    for (Index row = 0; row < kRows; ++row) {
      kernels_.narrow(&out_[static_cast<std::size_t>(row * kPitch)], {},
                      reinterpret_cast<std::byte*>(out_.data()), count_);
      keep(count_);
    }
  }

  void products() {
    // Past two of the widest panels, and past the depth at which a panel is cut into slabs.
    constexpr Index kSumsPitch = 5 * core::kWidestPanel;
    const Index rows = rng_.size(kMostRows), columns = rng_.size(kMostColumns);
    const Index any_depth = rng_.size(kMostDepth);
    const Index depth = rng_.one_in(2) ? any_depth : any_depth / 8 * 8;
    kernels_.transpose(in_.data(), kPitch, out_.data(), rows, rows, columns);
    keep(rows * columns);
    std::vector<std::int32_t> along(kMostDepth), down(kMostDepth);
    std::iota(along.begin(), along.end(), 0);
    std::ranges::transform(along, down.begin(), [](int i) { return 41 * i; });
    std::vector<float> sums(kMostRows * kSumsPitch);
    for (const bool turned : {false, true}) {
      kernels_.multiply({in_.data(), down.data(), along.data(), &in_[7],
                         turned ? along.data() : down.data(), turned ? kPitch : 1, sums.data(),
                         kSumsPitch, rows, depth, columns, !turned, false});
      kernels_.finish(
          {.flags = turned ? core::kRelu : core::kCausal, .alpha = 0.3F},
          {sums.data(), kSumsPitch, in_.data(), 0, out_.data(), columns, rows, columns, false});
      keep(rows * columns);
    }
  }

  const Kernels& kernels_;
  Rng rng_;
  Index count_;
  std::vector<float> in_ = std::vector<float>((kMostColumns + 3) * kPitch);
  std::vector<float> out_ = std::vector<float>(kMostRows * kMostColumns);
};

TEST(Kernels, GiveTheSameBitsInEveryInstructionSet) {
  const auto sets = core::usable_kernels();
  if (sets.size() == 1) GTEST_SKIP() << "this processor has only the portable kernels";
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const KernelResults fastest(*sets.front(), seed);
    for (const Kernels* other : sets.subspan(1)) {
      const KernelResults slower(*other, seed);
      for (std::size_t i = 0; i < fastest.results.size(); ++i) {
        ASSERT_EQ(slower.results[i], fastest.results[i])
            << other->name << ", seed " << seed << ", result " << i;
      }
    }
  }
}

TEST(Kernels, MultiplyBytesExactlyInEveryInstructionSet) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    Rng rng(seed);
    const auto size = [&](Index most) { return static_cast<std::size_t>(rng.size(most)); };
    const std::size_t rows = size(15), columns = size(150), pitch = 192;
    // Few rows are streamed if their depth is a multiple of 4.
    const std::size_t depth = rng.one_in(2) ? size(2100) : 4 * size(300);
    const bool is_signed = rng.one_in(2);
    const auto number = [&](std::uint8_t byte) {
      return is_signed ? std::int32_t{static_cast<std::int8_t>(byte)} : byte;
    };
    const auto any = [&] {
      return static_cast<std::uint8_t>(rng.pick<Index>({255, 128, rng.between(0, 255)}));
    };
    std::vector<std::uint8_t> a(rows * depth + 3), b(depth * columns);
    std::ranges::generate(a, any);
    std::ranges::generate(b, any);
    const std::int32_t a_zero = any();
    std::vector<float> zeros(pitch);
    if (rng.one_in(2))
      std::ranges::generate(zeros, [&] { return static_cast<float>(number(any())); });
    std::vector<std::int32_t> wanted(rows * columns);
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      for (std::size_t k = 0, j = at % columns; k < depth; ++k)
        wanted[at] += (a[at / columns * depth + k] - a_zero) *
                      (number(b[k * columns + j]) - static_cast<std::int32_t>(zeros[j]));
    }
    for (const Kernels* kernels : core::usable_kernels()) {
      if (kernels->multiply_bytes == nullptr) continue;
      std::vector<float> sums(rows * pitch);
      core::Multiplication task{};
      task.sums = sums.data();
      std::tie(task.pitch, task.rows, task.depth, task.columns, task.fresh) =
          std::tuple(pitch, rows, depth, columns, true);
      kernels->multiply_bytes(
          {a.data(), task.depth, a_zero, b.data(), task.columns, is_signed, zeros.data(), task});
      for (std::size_t at = 0; at < wanted.size(); ++at) {
        ASSERT_EQ(std::bit_cast<std::int32_t>(sums[at / columns * pitch + at % columns]),
                  wanted[at])
            << kernels->name << ", seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace caper::tensor::test
