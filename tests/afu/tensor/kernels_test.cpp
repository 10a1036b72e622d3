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
  }

  std::vector<std::vector<std::uint32_t>> results;

 private:
  static constexpr Index kPitch = 320;
  static constexpr Index kMostRows = 44, kMostColumns = 150, kMostDepth = 700;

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
    for (const DataType type : {kF16, kBf16, DataType::Int8, DataType::Int32}) {
      const core::View format{.type = type, .zero_point = 3, .scale = 0.1F, .reciprocal = 10};
      kernels_.narrow(in_.data(), format, narrow.data(), count_);
      kernels_.widen(narrow.data(), format, out_.data(), count_);
      keep(count_);
    }
    kernels_.round(in_.data(), {}, Precision::BFloat16, out_.data(), count_);
    keep(count_);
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

}  // namespace
}  // namespace caper::tensor::test
