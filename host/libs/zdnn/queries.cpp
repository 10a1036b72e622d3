// The library answers as on a Telum II, less the operations that its card lacks.
#include <cstdarg>

#include "host/libs/zdnn/call.hpp"

namespace caper::zdnn {
namespace {

/// Telum II's level of the API, which is not the library's version.
constexpr std::uint32_t kApiLevel = 0x0101FF;

const tensor::Limits& limits() {
  static const tensor::Limits telum = tensor::Capabilities::telum_2().limits;
  return telum;
}

bool has_function(int code) {
  using enum tensor::Feature;
  static constexpr auto kFeatures =
      std::to_array<std::pair<int, tensor::Feature>>({{NNPA_ADD, Add},
                                                      {NNPA_SUB, Subtract},
                                                      {NNPA_MUL, Multiply},
                                                      {NNPA_DIV, Divide},
                                                      {NNPA_MIN, Minimum},
                                                      {NNPA_MAX, Maximum},
                                                      {NNPA_LOG, Log},
                                                      {NNPA_EXP, Exp},
                                                      {NNPA_SQRT, Sqrt},
                                                      {NNPA_INVSQRT, InverseSqrt},
                                                      {NNPA_RELU, Relu},
                                                      {NNPA_TANH, Tanh},
                                                      {NNPA_SIGMOID, Sigmoid},
                                                      {NNPA_SOFTMAX, Softmax},
                                                      {NNPA_GELU, Gelu},
                                                      {NNPA_BATCHNORMALIZATION, BatchNorm},
                                                      {NNPA_MOMENTS, Moments},
                                                      {NNPA_LAYERNORM, BatchNorm},
                                                      {NNPA_NORM, Distance},
                                                      {NNPA_MAXPOOL2D, MaxPool},
                                                      {NNPA_AVGPOOL2D, AveragePool},
                                                      {NNPA_LSTMACT, Lstm},
                                                      {NNPA_GRUACT, Gru},
                                                      {NNPA_CONVOLUTION, Convolution},
                                                      {NNPA_MATMUL_OP, Matmul},
                                                      {NNPA_MATMUL_OP_BCAST23, Matmul},
                                                      {NNPA_MATMUL_OP_BCAST1, MatmulBroadcastA},
                                                      {NNPA_REDUCE, ReduceExtreme}});
  const tensor::Accelerator* const card = accelerator();
  if (card == nullptr) return false;
  return code == NNPA_QAF || code == NNPA_TRANSFORM ||
         std::ranges::any_of(kFeatures, [&](const auto& entry) {
           return entry.first == code && card->capabilities().has(entry.second);
         });
}

bool has_block_format(int format) {
  return zdnn_is_nnpa_installed() &&
         (format == NNPA_PARMBLKFORMAT_0 || format == NNPA_PARMBLKFORMAT_1);
}

bool has_every(int count, std::va_list codes, bool (*has)(int)) {
  for (int i = 0; i < count; ++i) {
    if (!has(va_arg(codes, int))) return false;
  }
  return true;
}

bool has_bits(std::uint32_t wanted, std::uint32_t installed) {
  return zdnn_is_nnpa_installed() && (wanted & ~installed) == 0;
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;

void zdnn_init() { accelerator(); }

bool zdnn_is_nnpa_installed() { return accelerator() != nullptr; }

zdnn_status zdnn_refresh_nnpa_query_result() {
  return zdnn_is_nnpa_installed() ? ZDNN_OK : ZDNN_UNAVAILABLE_FUNCTION;
}

bool zdnn_is_nnpa_function_installed(int count, ...) {
  std::va_list functions;
  va_start(functions, count);
  const bool installed = has_every(count, functions, has_function);
  va_end(functions);
  return installed;
}

bool zdnn_is_nnpa_parmblk_fmt_installed(int count, ...) {
  std::va_list formats;
  va_start(formats, count);
  const bool installed = has_every(count, formats, has_block_format);
  va_end(formats);
  return installed;
}

bool zdnn_is_nnpa_datatype_installed(uint16_t types) {
  return has_bits(types, QUERY_DATATYPE_INTERNAL1 | QUERY_DATATYPE_BINARY_FP32 |
                             QUERY_DATATYPE_BINARY_INT8 | QUERY_DATATYPE_BINARY_INT32);
}

bool zdnn_is_nnpa_layout_fmt_installed(uint32_t formats) {
  return has_bits(formats, QUERY_LAYOUTFMT_4DFEATURE | QUERY_LAYOUTFMT_4DKERNEL |
                               QUERY_LAYOUTFMT_4DWEIGHTS | QUERY_LAYOUTFMT_4DGENERIC);
}

bool zdnn_is_nnpa_conversion_installed(nnpa_data_type type, uint16_t formats) {
  return type == NNPA_DATATYPE_1 && has_bits(formats, QUERY_BFPFMT_TINY | QUERY_BFPFMT_SHORT);
}

uint32_t zdnn_get_max_for_dim(uint8_t dimension) {
  if (dimension < 1 || dimension > 4) return 0;
  return static_cast<std::uint32_t>(*(limits().shape.end() - dimension));
}

uint32_t zdnn_get_nnpa_max_dim_idx_size() {
  return static_cast<std::uint32_t>(
      *std::min_element(limits().shape.end() - 4, limits().shape.end()));
}

uint64_t zdnn_get_nnpa_max_tensor_size() {
  return static_cast<std::uint64_t>(limits().tensor_bytes);
}

uint32_t zdnn_get_library_version() { return ZDNN_VERNUM; }

char* zdnn_get_library_version_str() {
  static char version[] = ZDNN_VERSION "-caper";
  return version;
}

uint32_t zdnn_get_max_runnable_version() { return zdnn_is_nnpa_installed() ? kApiLevel : 0; }

bool zdnn_is_version_runnable(uint32_t version) {
  return version >> 16 == ZDNN_VER_MAJOR && version <= zdnn_get_max_runnable_version();
}
