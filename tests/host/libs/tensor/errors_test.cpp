#include <set>

#include "afu/tensor/isa/plan/overlap.hpp"
#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

class TensorErrors : public testing::Test {
 protected:
  /// Of floats, in a part of the memory that is its own.
  Tensor fresh(const Shape& shape, DataType type = kF32) {
    return {&memory_[4096 * used_++], type, shape};
  }

  /// It is the second of its job, whose first must not run.
  void expect_refusal(const Operation& operation, const std::string& cause,
                      Precision precision = Precision::Float32) {
    const float one = 1;
    float copy = 0;
    const Operation first = transform(Tensor(&one, {}), Tensor(&copy, {}));
    const auto error =
        thrown_by<OperationError>([&] { accelerator_.run({{first, operation}, precision}); });
    EXPECT_THAT(error.what(),
                HasSubstr("operation 1 (" + std::string(operation.name()) + "): " + cause));
    EXPECT_EQ(std::tuple(error.index(), error.status(), copy),
              std::tuple(1U, CAPER_JOB_INVALID, 0));
    EXPECT_THAT(accelerator_.why_not(operation, precision).value_or(""), HasSubstr(cause));
    accelerator_.run(first);
    EXPECT_EQ(copy, 1);
    used_ = 0;
  }

  std::vector<float> memory_ = std::vector<float>(4096 * 32);
  std::size_t used_ = 0;
  Accelerator accelerator_{{.design = kSmallDesign}};
};

TEST_F(TensorErrors, NameAWrongShape) {
  expect_refusal(add(fresh({2, 3}), fresh({2}), fresh({2, 3})),
                 "b has the shape [2], which does not broadcast to [2, 3]");
  expect_refusal(matmul(fresh({2, 3}), fresh({4, 5}), fresh({2, 5})),
                 "a is [2, 3] and b is [4, 5], but a needs as many columns");
  expect_refusal(matmul(fresh({2, 3}), fresh({3, 5}), fresh({5, 2})),
                 "the output has the shape [5, 2], but must have [2, 5]");
  expect_refusal(matmul(fresh({3}), fresh({3, 5}), fresh({1, 5})),
                 "a has the shape [3], but must be a matrix");
  expect_refusal(matmul(fresh({2, 3}), {}, fresh({2, 5})), "b is missing");
  expect_refusal(convolution(fresh({1, 3, 5, 5}), fresh({4, 2, 3, 3}), fresh({1, 4, 3, 3})),
                 "the input has 3 channels");
  expect_refusal(convolution(fresh({1, 3, 5, 5}), fresh({4, 3, 3, 3}), fresh({1, 4, 5, 5})),
                 "the output has the shape [1, 4, 5, 5], but must have [1, 4, 3, 3]");
  expect_refusal(max_pool(fresh({1, 1, 2, 9}), fresh({1, 1, 1, 3}), {.kernel = {3, 3}}),
                 "the window's height is 3, but the input's is 2");
  expect_refusal(softmax(fresh({2, 3}), fresh({2, 3}), {.axis = 2}),
                 "the input has 2 dimensions, so no axis 2");
  expect_refusal(reduce(fresh({2, 3, 4}), Reduction::Sum, fresh({2, 4}), {0}),
                 "the output has the shape [2, 4], but must have [1, 3, 4]");
  expect_refusal(lstm(fresh({2, 1, 3}), fresh({20, 3}), fresh({15, 5}), fresh({2, 1, 5})),
                 "hidden_weights has the shape [15, 5], but must have [20, 5]");
  expect_refusal(attention(fresh({3, 2, 4}), fresh({2, 5, 4}), fresh({2, 5, 4}), fresh({3, 2, 4})),
                 "the keys' 2 heads don't divide the query's 3");
  expect_refusal(rotary(fresh({2, 5}), fresh({2}), fresh({2}), fresh({2, 5})),
                 "the input [2, 5] has rows of an odd length");
  expect_refusal(relu(fresh({-2}), fresh({2})),
                 "the input has the shape [-2], but a dimension is from 0");
  expect_refusal(relu(fresh({1, 1, 1, 1, 1, 1, 1}), fresh({1})),
                 "the input has 7 dimensions, but the most is 6");
  expect_refusal(relu(fresh({4}).sliced(0, 1, 5), fresh({4})),
                 "the input has the shape [4], so no slice 1:5:1 of axis 0");
  expect_refusal(relu(fresh({2, 2}).permuted({0, 0}), fresh({2, 2})),
                 "the input has 2 dimensions, so [0, 0] is no order of them");
}

TEST_F(TensorErrors, NameAWrongTypeOrParameter) {
  expect_refusal(exp(fresh({2}, DataType::Int32), fresh({2})),
                 "the input is int32, but must be float32, float16 or bfloat16");
  expect_refusal(matmul(fresh({2, 2}, DataType::Int8), fresh({2, 2}), fresh({2, 2})),
                 "a is int8, so the job needs Precision::Int8");
  expect_refusal(matmul(fresh({2, 2}), fresh({2, 2}), fresh({2, 2})),
                 "a is float32, which at int8 precision needs a scale", Precision::Int8);
  expect_refusal(attention(fresh({2, 2}), fresh({2, 2}), fresh({2, 2}), fresh({2, 2})),
                 "it has no form for int8 precision", Precision::Int8);
  expect_refusal(transform(fresh({2}), fresh({2}, DataType::Int8).quantised(0)),
                 "the output has the scale 0");
  expect_refusal(transform(fresh({2}), fresh({2}, DataType::Int8).quantised(1, 128)),
                 "the output has the zero point 128");
  expect_refusal(reduce(fresh({2}), Reduction::ArgMax, fresh({})),
                 "the output is float32, but an index is an integer");
  expect_refusal(layer_norm(fresh({2}), fresh({2}), {.epsilon = NAN}), "epsilon is nan");
  expect_refusal(max_pool(fresh({1, 1, 4, 4}), fresh({1, 1, 2, 2}), {.stride = Pair{0, 2}}),
                 "the stride must be from 1 to 65535");
  expect_refusal(transform(fresh({2}, DataType::Bool).quantised(2), fresh({2}, DataType::Bool)),
                 "the input is bool, which can't be quantised");
  const Tensor table = fresh({1}, DataType::Pointer), page = Tensor::in_block(kF32, {1, 2});
  expect_refusal(
      paged_attention(fresh({1, 2}), {table, table, fresh({1, 2}), page, 1}, fresh({1, 2})),
      "the key page must come from Tensor::in_block()");
  expect_refusal(relu(page, fresh({1, 2})), "the input must not come from Tensor::in_block()");
  const std::vector<float> fixed(2);
  expect_refusal(relu(fresh({2}), Tensor(fixed, {2})), "the output is const");
}

TEST_F(TensorErrors, NameWrongStridesAndSizesThatOverflow) {
  constexpr Index kHuge = std::numeric_limits<Index>::max();
  float* at = memory_.data();
  expect_refusal(relu(Tensor(at, {2, 2}, {1}), fresh({2, 2})),
                 "the input has 2 dimensions but 1 strides");
  expect_refusal(relu(Tensor(at, {2}, {kHuge}), fresh({2})),
                 "the input has the strides [9223372036854775807], which span more");
  expect_refusal(relu(Tensor(at, {2}, {-kHuge - 1}), fresh({2})),
                 "the input has the strides [-9223372036854775808]");
  expect_refusal(
      relu(fresh({1}), Tensor(at, {1 << 30, 1 << 30, 1 << 30})),
      "the output has the shape [1073741824, 1073741824, 1073741824], which is more than 2^40");
  expect_refusal(relu(fresh({1}), Tensor(at, {kHuge, 2})),
                 "the output has the shape [9223372036854775807, 2], but a dimension");
  expect_refusal(relu(Tensor(static_cast<float*>(nullptr), {2}), fresh({2})),
                 "the input has a null pointer");
  expect_refusal(relu(Tensor(reinterpret_cast<float*>(~std::uintptr_t{3}), {2}), fresh({2})),
                 "the input at 0xfffffffffffffffc runs past");
  std::vector<float> five(5);
  expect_refusal(relu(Tensor(five, {2, 3}), fresh({2, 3})),
                 "the input has the shape [2, 3] and the strides [3, 1], but its array has only 5");
  expect_refusal(max_pool(fresh({1, 1, 50, 50}), fresh({1, 1, 1, 1}),
                          {.kernel = {50, 50}, .stride = Pair{1, 1}}),
                 "the window, with its gaps and up to 3 places of stride, has 2500 elements, but a "
                 "buffer of this scratchpad holds 1632");
  expect_refusal(attention(fresh({1, 2}), fresh({2000, 2}), fresh({2000, 2}), fresh({1, 2})),
                 "a row of scores has 2000 elements");
}

TEST_F(TensorErrors, RefuseOverlapsButNotViewsThatInterleave) {
  const Tensor square(memory_.data(), {8, 8});
  const Tensor other(&memory_[64], {8, 8});
  expect_refusal(matmul(square, other, square), "the output overlaps a");
  expect_refusal(transform(square.transposed(), square),
                 "the output overlaps the input, without being the very same view");
  expect_refusal(relu(square.sliced(1, 0, 7), square.sliced(1, 1, 8)),
                 "the output overlaps the input");
  expect_refusal(relu(other, Tensor(memory_.data(), {8, 8}, {7, 1})), "the output overlaps itself");
  expect_refusal(relu(other, Tensor(memory_.data(), {8, 8}, {0, 1})), "the output overlaps itself");
  std::iota(memory_.begin(), memory_.begin() + 64, 0.0F);
  accelerator_.run(transform(square.sliced(1, 0, 8, 2), square.sliced(1, 1, 8, 2)));
  EXPECT_THAT(std::span(memory_).subspan(56, 8),
              testing::ElementsAre(56, 56, 58, 58, 60, 60, 62, 62));
}

TEST(TensorOverlap, AgreesWithListingEveryByte) {
  std::array<unsigned, 2> found{};
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Rng rng(seed);
    std::array<core::View, 2> views;
    std::array<std::set<Index>, 2> bytes;
    for (const std::size_t which : {0U, 1U}) {
      core::View& view = views[which];
      view = {.address = static_cast<std::uint64_t>(rng.between(1000, 1060)),
              .type = rng.pick({kF32, kF16, DataType::Int8})};
      for (const std::size_t axis : {3U, 4U, 5U}) {
        view.shape[axis] = rng.between(1, 3);
        view.strides[axis] = view.shape[axis] == 1 ? 0 : rng.between(-12, 12);
      }
      for_each_position(std::vector(view.shape.begin(), view.shape.end()), [&](const Position& at) {
        const auto first = static_cast<Index>(core::address_at(view, core::dot(at, view.strides)));
        for (Index byte = 0; byte < core::bytes_of(view.type); ++byte)
          bytes[which].insert(first + byte);
      });
      const bool folds =
          std::ssize(bytes[which]) < core::product(view.shape) * core::bytes_of(view.type);
      ASSERT_EQ(core::overlap_with_itself(view), folds ? core::Overlap::Yes : core::Overlap::No)
          << seed;
    }
    const bool share =
        std::ranges::any_of(bytes[0], [&](Index byte) { return bytes[1].contains(byte); });
    ASSERT_EQ(core::overlap(views[0], views[1]), share ? core::Overlap::Yes : core::Overlap::No)
        << seed;
    ++found[share];
  }
  const auto every = [](std::uint64_t address, Index stride) {
    return core::View{
        .address = address, .shape = {1, 1, 1, 1, 1, 1 << 30}, .strides = {0, 0, 0, 0, 0, stride}};
  };
  EXPECT_EQ(core::overlap(every(1000, 2), every(1004, 4)), core::Overlap::No);
  EXPECT_THAT(found, testing::Each(testing::Gt(300)));
}

std::vector<Options> every_way() {
  return {{},
          {.threads = 3},
          {.card = {.speed = Speed::Timed}},
          {.afu = rtl("tensor"), .card = {.profile = "on-chip"}}};
}

TEST(TensorFaults, FailTheJobAtItsOperationAndTheNextWorks) {
  for (const Options& options : every_way()) {
    Accelerator accelerator(options);
    const Precision precision = accelerator.capabilities().has(Feature::Float32Precision)
                                    ? Precision::Float32
                                    : Precision::BFloat16;
    for (const auto& [victim, protection, cause] : {std::tuple{0U, PROT_NONE, "read a"},
                                                    {1U, PROT_NONE, "read b"},
                                                    {2U, PROT_READ, "write the output"}}) {
      const Pages pages(9);
      // Each begins and ends in a good page.
      const auto matrix = [&](std::size_t which) {
        return Tensor(pages.at(3 * which) + 65000, kF32, {64, 64}, {270, 1});
      };
      pages.protect(3 * victim + 1, protection);
      const float three = 3;
      float before = 0, after = 0;
      const auto square = [&](float& out) {
        return matmul(Tensor(&three, {1, 1}), Tensor(&three, {1, 1}), Tensor(&out, {1, 1}));
      };
      const auto error = thrown_by<OperationError>([&] {
        accelerator.run(
            {{square(before), matmul(matrix(0), matrix(1), matrix(2)), square(after)}, precision});
      });
      EXPECT_THAT(error.what(), HasSubstr(std::string("operation 1 (matmul): the program can't ") +
                                          cause + " at 0x"));
      EXPECT_EQ(error.status(), CAPER_JOB_BAD_ADDRESS);
      EXPECT_LT(error.address().value_or(0) - address_of(pages.at(3 * victim + 1)), Pages::kSize);
      EXPECT_EQ(std::pair(before, after), std::pair(9.0F, 0.0F));
      accelerator.run(square(after), precision);
      EXPECT_EQ(after, 9);
    }
  }
}

TEST(TensorFaults, AreCaughtInEveryKindOfKernelThatWorksInPlace) {
  const Pages pages(4);
  pages.protect(1, PROT_NONE);
  const Tensor bad(pages.at(1) - 4096, kF32, {1, 16, 32, 32}),
      good(pages.at(2), kF32, {1, 16, 32, 32}), out(pages.at(3), kF32, {1, 16, 32, 32});
  for (const unsigned threads : {1U, 3U}) {
    Accelerator accelerator({.threads = threads});
    for (const Operation& operation :
         {gelu(bad, out), gelu(good, bad), softmax(bad, out), layer_norm(good, bad),
          max_pool(bad, out, {.kernel = {1, 1}}), attention(good, bad, good, out),
          attention(good, good, good, bad), transform(bad, out)}) {
      const auto error = thrown_by<OperationError>([&] { accelerator.run(operation); });
      EXPECT_LT(error.address().value_or(0) - address_of(pages.at(1)), Pages::kSize)
          << error.what();
    }
  }
}

TEST(TensorFaults, InAnyTileLeaveWhatIsBesideTheOutputAlone) {
  constexpr Index kRows = 5000;
  for_each_seed(30, [](Rng& rng, Accelerator& accelerator) {
    const Pages pages(20);
    pages.protect(rng.one_in(2) ? 19 : static_cast<std::size_t>(rng.between(0, 19)), PROT_NONE);
    const std::vector<float> weights(64 * 64);
    std::vector<float> out(2 * kRows * 64, 7);
    const Tensor x(pages.at(0), kF32, {kRows, 64}), y(out, {kRows, 64}),
        image(pages.at(0), kF32, {1, 50, 100, 64});
    const Operation operation =
        rng.pick({matmul(x, Tensor(weights, {64, 64}), y), gelu(x, y), softmax(x, y),
                  attention(x, Tensor(weights, {8, 64}), Tensor(weights, {8, 64}), y),
                  convolution(from_nhwc(image), Tensor(weights, {4, 64, 3, 3}),
                              Tensor(out, {1, 4, 50, 100}), {.padding = Padding::same()})});
    EXPECT_EQ(thrown_by<OperationError>([&] {
                accelerator.run(operation, rng.pick({Precision::BFloat16, Precision::Float32}));
              }).status(),
              CAPER_JOB_BAD_ADDRESS);
    EXPECT_EQ(std::count(out.begin() + kRows * 64, out.end(), 7.0F), kRows * 64)
        << operation.name();
  });
}

TEST(TensorFaults, NoKernelPassesTheEndOfATensor) {
  const Pages pages(6);
  for (const std::size_t page : {1U, 3U, 5U}) pages.protect(page, PROT_NONE);
  Accelerator accelerator;
  for (const Index size : {1, 7, 16, 17, 24, 40}) {
    const auto last_in = [&](std::size_t page) {
      return Tensor(pages.at(page + 1) - 4 * size * size, kF32, {1, size, 1, size});
    };
    const auto matrix = [&](std::size_t page) { return last_in(page).permuted({0, 2, 1, 3}); };
    EXPECT_NO_THROW(accelerator.run(
        {{add(matrix(0), matrix(2), matrix(4)), softmax(matrix(0), matrix(4)),
          matmul(matrix(0), matrix(2), matrix(4)),
          matmul(matrix(0).transposed(), matrix(2).transposed(), matrix(4).transposed()),
          attention(matrix(0), matrix(2), matrix(2), matrix(4)),
          max_pool(matrix(0).permuted({0, 3, 1, 2}), matrix(4).permuted({0, 3, 1, 2}),
                   {.kernel = {1, 1}})}}))
        << size;
  }
}

TEST(TensorFaults, NameABadPointerOrIndexInATable) {
  const Pages pages(1);
  pages.protect(0, PROT_NONE);
  const std::vector<float> row{1, 2};
  const std::vector<const void*> table{row.data(), pages.at(0)};
  std::vector<float> out(2);
  for (const Options& options : every_way()) {
    Accelerator accelerator(options);
    const auto choose = [&](int index) {
      accelerator.run(embedding(Tensor(table, {2}), kF32, Tensor(out, {1, 2}),
                                {.indices = Tensor(&index, {1, 1})}));
    };
    EXPECT_THAT(thrown_by<OperationError>([&] { choose(1); }).what(),
                HasSubstr("(embedding): the program can't read a block that the table points to"));
    EXPECT_THAT(thrown_by<OperationError>([&] { choose(2); }).what(),
                HasSubstr("(embedding): an index lies beyond the table's 2 rows"));
    out = {0, 0};
    choose(0);
    EXPECT_EQ(out, row);
  }
}

TEST(EmptyTensors, WorkAndSumsOfNothingAreZero) {
  const auto none = [](const Shape& shape, DataType type = kF32) {
    return Tensor(static_cast<void*>(nullptr), type, shape);
  };
  const std::vector<float> bias{1, 2};
  for (const Options& options : every_way()) {
    Accelerator accelerator(options);
    std::vector<float> out(12, 7);
    const auto part = [&](std::size_t at, const Shape& shape) { return Tensor(&out[at], shape); };
    EXPECT_LT(accelerator.run(Job{}).cycles, 4U);
    accelerator.run(
        {{matmul(none({0, 2}), Tensor(bias, {2, 1}), none({0, 1})),
          matmul(none({2, 0}), none({0, 2}), part(0, {2, 2}), {.bias = Tensor(bias, {2})}),
          convolution(none({1, 0, 3, 3}), none({2, 0, 3, 3}), part(4, {1, 2, 1, 1}),
                      {.bias = Tensor(bias, {2})}),
          convolution(none({1, 1, 0, 1}), Tensor(bias, {1, 1, 1, 1}), part(6, {1, 1, 2, 1}),
                      {.padding = {.before = {2, 0}}}),
          embedding(none({2, 0}, DataType::Pointer), kF32, part(8, {2, 2}))},
         Precision::BFloat16});
    EXPECT_THAT(out, testing::ElementsAre(1, 2, 1, 2, 1, 2, 0, 0, 0, 0, 0, 0));
  }
  std::vector<float> out(6, 7);
  const std::vector<float> ones(8, 1);
  const auto one = [&](std::size_t at, const Shape& shape) { return Tensor(&out[at], shape); };
  Accelerator().run(
      {{add(none({3, 0}), none({0}), none({3, 0})), softmax(none({3, 0}), none({3, 0})),
        layer_norm(none({0, 3}), none({0, 3})), max_pool(none({0, 1, 2, 2}), none({0, 1, 1, 1})),
        reduce(none({1, 0}), Reduction::Sum, one(0, {1})),
        reduce(none({1, 0}), Reduction::Max, one(1, {1})),
        reduce(none({1, 0}), Reduction::Mean, one(2, {1})),
        attention(Tensor(ones, {1, 1}), none({0, 1}), none({0, 1}), one(3, {1, 1})),
        gru(none({0, 1, 1}), Tensor(ones, {3, 1}), Tensor(ones, {3, 1}), none({0, 1, 1}),
            {.first_hidden = Tensor(bias, {1, 1}), .last_hidden = one(4, {1, 1})}),
        attention(none({1, 0}), none({2, 0}), Tensor(bias, {2, 1}), one(5, {1, 1}))}});
  EXPECT_THAT(out, testing::ElementsAre(0, -INFINITY, testing::IsNan(), 0, 1, 1.5));
}

}  // namespace
}  // namespace caper::tensor::test
