#include <source_location>
#include <thread>

#include "tests/host/libs/zdnn/support.hpp"

namespace caper::zdnn::test {
namespace {

/// Checks an operation's status, and then its output.
void expect(zdnn_status status, const ZTensor& out, const Floats& wanted,
            std::source_location place = std::source_location::current()) {
  SCOPED_TRACE("line " + std::to_string(place.line()));
  ASSERT_EQ(status, ZDNN_OK);
  expect_near(out.values(), wanted);
}

TEST(ZdnnOperations, ElementByElement) {
  ZTensor a(ZDNN_1D, {2}, {1, 4}), b(ZDNN_1D, {2}, {-2, 8}), y(ZDNN_1D, {2});
  const float clip = 6;
  expect(zdnn_add(a, b, y), y, {-1, 12});
  expect(zdnn_sub(a, b, y), y, {3, -4});
  expect(zdnn_mul(a, b, y), y, {-2, 32});
  expect(zdnn_div(a, b, y), y, {-0.5F, 0.5F});
  expect(zdnn_min(a, b, y), y, {-2, 4});
  expect(zdnn_max(a, b, y), y, {1, 8});
  expect(zdnn_log(a, y), y, {0, 1.38629F});
  expect(zdnn_exp(a, y), y, {2.71828F, 54.598F});
  expect(zdnn_sqrt(a, y), y, {1, 2});
  expect(zdnn_invsqrt(a, 3, y), y, {0.5F, 0.37796F});
  expect(zdnn_invsqrt(a, -0.75F, y), y, {2, 0.5547F});
  expect(zdnn_relu(b, nullptr, y), y, {0, 8});
  expect(zdnn_leaky_relu(b, &clip, 0.25F, y), y, {-0.5F, 6});
  expect(zdnn_tanh(b, y), y, {-0.96403F, 1});
  expect(zdnn_sigmoid(b, y), y, {0.1192F, 0.99966F});
  expect(zdnn_gelu(b, y), y, {-0.0454F, 8});
}

TEST(ZdnnOperations, AlongDimensions) {
  ZTensor x(ZDNN_3DS, {2, 1, 3}, {1, 1, 4, 9, 3, 3}), y(ZDNN_3DS, {2, 1, 3});
  ZTensor first(ZDNN_3DS, {2, 1, 1}), second(ZDNN_3DS, {2, 1, 1}),
      index(ZDNN_3DS, {2, 1, 1}, INT32);
  expect(zdnn_softmax(x, nullptr, SOFTMAX_ACT_NONE, y), y,
         {0.04528F, 0.04528F, 0.90944F, 0.99507F, 0.0024665F, 0.0024665F});
  expect(zdnn_softmax_mask(x, nullptr, SOFTMAX_ACT_LOG, 2, y), y,
         {-0.69315F, -0.69315F, 0, -0.0024757F, -6.0025F, 0});
  expect(zdnn_reduce(x, nullptr, REDUCE_OP_MAXIMUM, first), first, {4, 9});
  ASSERT_EQ(zdnn_reduce(x, nullptr, REDUCE_OP_MINIMUM_IDX, index), ZDNN_OK);
  EXPECT_THAT(index.values<std::int32_t>(), testing::ElementsAre(0, 1));
  expect(zdnn_moments(x, MOMENTS_BESSEL_SAMPLE, first, second), second, {3, 12});
  expect(zdnn_moments(x, MOMENTS_BESSEL_POPULATION, first, second), second, {2, 8});
  expect(zdnn_layernorm(x, first, second, 1, 6, 1, y), y, {-2.4641F, -2.4641F, 7.9282F, 9, -3, -3});
  ZTensor scale(ZDNN_1D, {3}, {1, 2, 1}), bias(ZDNN_1D, {3}, {0, 0, 4});
  expect(zdnn_batchnorm(x, scale, bias, y), y, {1, 2, 8, 9, 6, 7});
  expect(zdnn_norm(x, y, first), first, {4.1231F, 5});
}

TEST(ZdnnOperations, Windows) {
  ZTensor x(ZDNN_NHWC, {1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  ZTensor y(ZDNN_NHWC, {1, 2, 2, 1}), one(ZDNN_NHWC, {1, 1, 1, 1}), bias(ZDNN_1D, {1}, {-4});
  expect(zdnn_avgpool2d(x, SAME_PADDING, 2, 2, 2, 2, y), y, {3, 4.5F, 7.5F, 9});
  expect(zdnn_maxpool2d(x, VALID_PADDING, 2, 2, 1, 1, y), y, {5, 6, 8, 9});
  expect(zdnn_meanreduce2d(x, one), one, {5});
  ZTensor kernel(ZDNN_HWCK, {2, 2, 1, 1}, {1, 1, 0, 0});
  const float clip = 6;
  expect(zdnn_conv2d(x, kernel, bias, VALID_PADDING, 1, 1, CONV2D_ACT_RELU, &clip, y), y,
         {0, 1, 5, 6});
  expect(zdnn_conv2d(y, kernel, bias, VALID_PADDING, 0, 0, CONV2D_ACT_NONE, nullptr, one), one,
         {-3});
  EXPECT_EQ(zdnn_maxpool2d(x, SAME_PADDING, 3, 3, 0, 0, one), ZDNN_INVALID_STRIDE_PADDING);
  EXPECT_EQ(zdnn_maxpool2d(x, VALID_PADDING, 4, 4, 1, 1, one), ZDNN_INVALID_SHAPE);
  EXPECT_EQ(zdnn_conv2d(x, kernel, bias, SAME_PADDING, 14, 14, CONV2D_ACT_NONE, nullptr, one),
            ZDNN_FUNC_RC_F004);
}

TEST(ZdnnOperations, MatrixMultiplies) {
  ZTensor a(ZDNN_2D, {2, 2}, {1, 2, 3, 4}), c(ZDNN_1D, {2}, {10, 20}), y(ZDNN_2D, {2, 2});
  expect(zdnn_matmul_op(a, a, c, MATMUL_OP_ADDITION, y), y, {17, 30, 25, 42});
  expect(zdnn_matmul_op(a, a, c, MATMUL_OP_LESSER, y), y, {1, 1, 0, 0});
  expect(zdnn_matmul_transpose_op(a, a, c, false, true, MATMUL_OP_ADDITION, y), y,
         {15, 31, 21, 45});
  ZTensor stack(ZDNN_3DS, {2, 1, 2}, {1, 0, 0, 1}), rows(ZDNN_3DS, {2, 1, 2});
  expect(zdnn_matmul_bcast_op(stack, a, c, MATMUL_BCAST_OP_ADDITION, rows), rows, {11, 22, 13, 24});
  EXPECT_EQ(zdnn_matmul_op(stack, a, c, MATMUL_OP_ADDITION, rows), ZDNN_INVALID_SHAPE);
}

TEST(ZdnnOperations, QuantisedMatrixMultiply) {
  const Floats real_a{1, -2, 3}, real_c{8, -4};
  const std::vector<std::int8_t> weights{3, 5, 7, -1, 1, 9};  // They stand for 4, 8, 12, -4, 0, 16.
  ZTensor a(ZDNN_2D, {1, 3}), b(ZDNN_2D, {3, 2}, INT8), c(ZDNN_1D, {2}), y(ZDNN_2D, {1, 2});
  b.quantise(QUANTIZED_WEIGHTS_INT8, 2, 1, weights.data());
  c.quantise(QUANTIZED_INT8, 4, -3, real_c.data());
  y.quantise(QUANTIZED_DLFLOAT16, 0.25F, 10, nullptr);
  const auto multiply = [&](zdnn_matmul_ops operation, bool unclipped, bool dequantise) {
    return zdnn_quantized_matmul_op(a, b, c, operation, -128, 127, unclipped, dequantise, false,
                                    nullptr, y);
  };
  for (const auto kind : {QUANTIZED_INT8, QUANTIZED_DLFLOAT16}) {
    a.quantise(kind, 0.5F, 7, real_a.data());
    expect(multiply(MATMUL_OP_ADDITION, true, true), y, {-12, 60});
    expect(multiply(MATMUL_OP_ADDITION, false, false), y, {-38, 127});
    expect(multiply(MATMUL_OP_GREATER, false, false), y, {0, 1});
  }
}

/// A tensor of gates, each of which is filled with its one value.
struct Gates : ZTensor {
  Gates(zdnn_concat_info info, const std::vector<std::uint32_t>& sizes,
        const std::array<float, 4>& fills)
      : ZTensor(sizes.size() == 2 ? ZDNN_2DS : ZDNN_3DS, sizes) {
    allocate(zdnn_generate_transformed_desc_concatenated(&plain, info, &transformed));
    const Floats a(count, fills[0]), b(count, fills[1]), c(count, fills[2]), d(count, fills[3]);
    EXPECT_EQ(zdnn_transform_ztensor(&tensor, a.data(), b.data(), c.data(), d.data()), ZDNN_OK);
  }
};

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

TEST(ZdnnOperations, ABidirectionalLstmFeedsAGru) {
  // With one unit, and no recurrent weights, the gates F, I, C and O are these multiples of x.
  const auto step = [](float x, float& cell) {
    cell = logistic(x) * cell + logistic(2 * x) * std::tanh(-x);
    return logistic(x / 2) * std::tanh(cell);
  };
  float forward = 0.5F, backward = 0.25F;
  Floats wanted(4);
  wanted[0] = step(1, forward);
  wanted[2] = step(2, forward);
  wanted[3] = step(2, backward);
  wanted[1] = step(1, backward);
  ZTensor x(ZDNN_3DS, {2, 1, 1}, {1, 2}), state(ZDNN_3DS, {2, 1, 1}, {0.5F, 0.25F});
  ZTensor both(ZDNN_4DS, {2, 2, 1, 1}), cell(ZDNN_4DS, {1, 2, 1, 1});
  Gates weights(USAGE_WEIGHTS, {2, 1, 1}, {1, 2, -1, 0.5F}),
      none(USAGE_HIDDEN_WEIGHTS, {2, 1, 1}, {});
  Gates biases(USAGE_BIASES, {2, 1}, {});
  ZTensor area(ZDNN_4D, {2 * (4 * 2 + 6), 1, 1, 1});
  expect(zdnn_lstm(x, state, state, weights, biases, none, biases, BIDIR, area.tensor.buffer, both,
                   cell),
         both, wanted);
  expect_near(cell.values(), {forward, backward});

  float hidden = 1;
  for (const Floats given = both.values();
       const float sum : {given[0] + given[1], given[2] + given[3]}) {
    const float update = logistic(sum + 1);
    hidden =
        update * hidden + (1 - update) * std::tanh(sum / 2 + logistic(2 * sum + 1) * (hidden + 1));
  }
  ZTensor first(ZDNN_3DS, {1, 1, 1}, {1}), last(ZDNN_4DS, {1, 1, 1, 1});
  Gates next(RNN_TYPE_GRU | PREV_LAYER_BIDIR, {1, 2, 1}, {1, 2, 0.5F});
  Gates recurrent(RNN_TYPE_GRU | USAGE_HIDDEN_WEIGHTS, {1, 1, 1}, {0, 0, 1});
  Gates zeros(RNN_TYPE_GRU | USAGE_BIASES, {1, 1}, {}),
      ones(RNN_TYPE_GRU | USAGE_HIDDEN_BIASES, {1, 1}, {1, 1, 1});
  expect(zdnn_gru(both, first, next, zeros, recurrent, ones, FWD, nullptr, last), last, {hidden});
}

TEST(ZdnnOperations, MistakesHaveTheirStatusesAndCauses) {
  ZTensor x(ZDNN_1D, {2}, {0, 5e9F}), y(ZDNN_1D, {2}), longer(ZDNN_1D, {3}),
      whole(ZDNN_1D, {2}, INT32);
  EXPECT_EQ(zdnn_add(x, x, y), ZDNN_ELEMENT_RANGE_VIOLATION);
  EXPECT_EQ(zdnn_min(x, y, y), ZDNN_ELEMENT_RANGE_VIOLATION);
  EXPECT_EQ(zdnn_log(x, y), ZDNN_ELEMENT_RANGE_VIOLATION);
  EXPECT_EQ(zdnn_exp(x, whole), ZDNN_INVALID_TYPE);
  EXPECT_EQ(zdnn_leaky_relu(x, nullptr, 2, y), ZDNN_INVALID_ADJUSTMENT_FACTOR);
  EXPECT_EQ(zdnn_exp(nullptr, y), ZDNN_INVALID_BUFFER);
  setenv("ZDNN_STATUS_DIAG", "0x00040001", 1);
  testing::internal::CaptureStderr();
  EXPECT_EQ(zdnn_exp(x, longer), ZDNN_INVALID_SHAPE);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("is [1, 1, 1, 3], but must be [1, 1, 1, 2]"));
  unsetenv("ZDNN_STATUS_DIAG");
}

TEST(ZdnnOperations, ThreadsShareTheCard) {
  std::vector<std::jthread> threads;
  for (const float step : {1.0F, 2.0F, 3.0F}) {
    threads.emplace_back([step] {
      ZTensor x(ZDNN_1D, {1}, {step}), sum(ZDNN_1D, {1}, Floats{0});
      for (int i = 1; i <= 20; ++i)
        expect(zdnn_add(sum, x, sum), sum, {step * static_cast<float>(i)});
    });
  }
}

}  // namespace
}  // namespace caper::zdnn::test
