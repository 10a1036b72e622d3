#include <sys/wait.h>
#include <unistd.h>

#include "tests/host/libs/zdnn/support.hpp"

namespace caper::zdnn::test {
namespace {

using testing::ElementsAre;

std::uint16_t code_at(const ZTensor& z, std::size_t byte) {
  return static_cast<const std::uint16_t*>(z.tensor.buffer)[byte / 2];
}

TEST(ZdnnTransforms, RoundToDlfloatWithTiesAwayFromZero) {
  ZTensor z(ZDNN_1D, {6}, {1, 1025, -1025, 1024.9F, 8'573'157'376.0F, 1e-10F});
  EXPECT_THAT(z.values(), ElementsAre(1, 1026, -1026, 1024, 8'573'157'376.0F, 0));
  EXPECT_EQ(code_at(z, 0), 0x3E00);
  EXPECT_EQ(code_at(z, 8), 0x7FFE);
}

TEST(ZdnnTransforms, PutElementsWhereIbmZHasThem) {
  Floats values(2 * 3 * 33 * 65);
  values[((1 * 3 + 2) * 33 + 32) * 65 + 1] = 1;
  const ZTensor features(ZDNN_NHWC, {2, 3, 33, 65}, values);
  const ZTensor kernel(ZDNN_HWCK, {2, 3, 33, 65}, values);
  EXPECT_EQ(features.tensor.buffer_size, 2 * 3 * 2 * 2 * 4096);
  // Pages go by dim4, then strips of 64 along dim1, then dim3. A kernel's strips are outermost.
  EXPECT_EQ(code_at(features, (12 + 2 * 2 + 1) * 4096 + 2), 0x3E00);
  EXPECT_EQ(code_at(kernel, (6 + 2 * 2 + 1) * 4096 + 2), 0x3E00);
}

TEST(ZdnnTransforms, EveryLayoutComesBackAndReshapes) {
  const Floats values = sequence(3 * 2 * 35 * 70);
  for (const zdnn_data_layouts layout : {ZDNN_4D, ZDNN_4DS, ZDNN_NHWC, ZDNN_NCHW}) {
    EXPECT_EQ(ZTensor(layout, {3, 2, 35, 70}, values).values(), values) << layout;
  }
  ZTensor stack(ZDNN_3DS, {6, 35, 70}, values), flat(ZDNN_2DS, {2, 7350});
  ASSERT_EQ(zdnn_reshape_ztensor(stack, flat), ZDNN_OK);
  EXPECT_EQ(flat.values(), values);

  ZTensor planar(ZDNN_NCHW, {1, 2, 1, 2}, {1, 2, 3, 4}), interleaved(ZDNN_NHWC, {1, 1, 2, 2});
  ASSERT_EQ(zdnn_relu(planar, nullptr, interleaved), ZDNN_OK);
  EXPECT_THAT(interleaved.values(), ElementsAre(1, 3, 2, 4));
}

TEST(ZdnnTransforms, HalvesComeBack) {
  for (const auto& [type, three] :
       {std::pair<zdnn_data_types, std::uint16_t>{FP16, 0x4200}, {BFLOAT, 0x4040}}) {
    ZTensor z(ZDNN_1D, {1}, type);
    ASSERT_EQ(zdnn_transform_ztensor(z, &three), ZDNN_OK);
    EXPECT_EQ(code_at(z, 0), 0x4100);
    EXPECT_THAT(z.values<std::uint16_t>(), ElementsAre(three));
  }
}

TEST(ZdnnTransforms, WhatIsTooLargeFailsUnlessItSaturates) {
  const Floats values{-3e38F, 2};
  ZTensor z(ZDNN_1D, {2});
  EXPECT_EQ(zdnn_transform_ztensor(z, values.data()), ZDNN_CONVERT_FAILURE);
  EXPECT_EQ(zdnn_transform_ztensor_with_saturation(z, values.data()), ZDNN_OK);
  float least = 0, most = 0, limit = 0;
  ASSERT_EQ(zdnn_getrange_ztensor(z, &least, &most), ZDNN_OK);
  ASSERT_EQ(zdnn_get_min_limit(ZDNN_DLFLOAT16, FP32, &limit), ZDNN_OK);
  EXPECT_THAT((Floats{least, most, limit}), ElementsAre(-8'573'157'376.0F, 2, least));
}

TEST(ZdnnTransforms, MistakesHaveTheirStatuses) {
  const Floats values(128);
  Floats out(128);
  ZTensor z(ZDNN_1D, {2});
  EXPECT_EQ(zdnn_transform_origtensor(z, out.data()), ZDNN_INVALID_STATE);
  z.plain.dim1 = 128;
  EXPECT_EQ(zdnn_transform_ztensor(z, values.data()), ZDNN_INVALID_SHAPE);
  z.transformed.dim1 = 128;
  EXPECT_EQ(zdnn_transform_ztensor(z, values.data()), ZDNN_INVALID_BUFFER);
  z.transformed.dim4 = z.transformed.dim3 = 32768;
  EXPECT_EQ(zdnn_allochelper_ztensor(z), ZDNN_INVALID_SHAPE);
  EXPECT_EQ(zdnn_generate_transformed_desc_concatenated(&z.plain, USAGE_BIASES, &z.transformed),
            ZDNN_INVALID_LAYOUT);
  EXPECT_THAT(zdnn_get_status_message(ZDNN_EXCEEDS_MTS), testing::StartsWith("ZDNN_EXCEEDS_MTS: "));
}

TEST(ZdnnQueries, AnswerAsTelumII) {
  EXPECT_TRUE(zdnn_is_nnpa_function_installed(3, NNPA_ADD, NNPA_GELU, NNPA_TRANSFORM));
  EXPECT_FALSE(zdnn_is_nnpa_function_installed(2, NNPA_ADD, 48));
  EXPECT_TRUE(zdnn_is_nnpa_parmblk_fmt_installed(1, NNPA_PARMBLKFORMAT_1));
  EXPECT_FALSE(zdnn_is_nnpa_datatype_installed(QUERY_DATATYPE_INTERNAL1 | 1));
  EXPECT_EQ(zdnn_get_max_for_dim(1), 2'097'152);
  EXPECT_EQ(zdnn_get_nnpa_max_dim_idx_size(), 32768);
  EXPECT_TRUE(zdnn_is_version_runnable(0x010100));
  EXPECT_FALSE(zdnn_is_version_runnable(0x020000));
}

#ifndef __SANITIZE_THREAD__  // It allows no new thread after a fork.
TEST(ZdnnQueries, AForkedChildGetsACardOfItsOwn) {
  ZTensor x(ZDNN_1D, {1}, {2});
  ASSERT_EQ(zdnn_add(x, x, x), ZDNN_OK);
  const pid_t child = fork();
  if (child == 0) _exit(zdnn_add(x, x, x) == ZDNN_OK ? static_cast<int>(x.values()[0]) : 1);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 8);
}
#endif

}  // namespace
}  // namespace caper::zdnn::test
