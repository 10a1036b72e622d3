// The C API of IBM's zDNN 1.2, served by Caper's tensor accelerator. The names, values and layouts
// are zDNN's. docs/libraries/zdnn.md says how it differs from an IBM Z.
//
// Any thread may call any function. An operation blocks until its result is in the output's buffer.
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define ZDNN_VER_MAJOR 1
#define ZDNN_VER_MINOR 2
#define ZDNN_VER_PATCH 0
#define ZDNN_VERNUM 0x010200
#define ZDNN_VERSION "1.2.0"

// The upper half of a status says what kind it is.
#define ZDNN_WARNING 0x00020000
#define ZDNN_PARAMETER_ERROR 0x00040000
#define ZDNN_HW_ERROR 0x000c0000
#define ZDNN_DATA_ERROR 0x00100000

typedef enum zdnn_status {
  ZDNN_OK = 0,
  ZDNN_ELEMENT_RANGE_VIOLATION = 0x00020001,
  ZDNN_INVALID_SHAPE = 0x00040001,
  ZDNN_INVALID_LAYOUT,
  ZDNN_INVALID_TYPE,
  ZDNN_INVALID_FORMAT,
  ZDNN_INVALID_DIRECTION,
  ZDNN_INVALID_CONCAT_INFO,
  ZDNN_INVALID_STRIDE_PADDING,
  ZDNN_INVALID_STRIDES,
  ZDNN_MISALIGNED_PARMBLOCK,
  ZDNN_INVALID_CLIPPING_VALUE,
  ZDNN_INVALID_ADJUSTMENT_FACTOR,
  ZDNN_INVALID_EPSILON,
  ZDNN_INVALID_TRANSFORM_TYPE,
  ZDNN_INVALID_BETA,
  ZDNN_INVALID_GAMMA,
  ZDNN_INVALID_BESSEL_CORRECTION,
  ZDNN_INVALID_SCALE,
  ZDNN_INVALID_OFFSET,
  ZDNN_UNSUPPORTED_PARMBLOCK = 0x000c0001,
  ZDNN_UNAVAILABLE_FUNCTION,
  ZDNN_UNSUPPORTED_FORMAT = 0x000c0010,
  ZDNN_UNSUPPORTED_TYPE,
  ZDNN_EXCEEDS_MDIS,
  ZDNN_EXCEEDS_MTS,
  ZDNN_MISALIGNED_TENSOR,
  ZDNN_MISALIGNED_SAVEAREA,
  ZDNN_FUNC_RC_F000 = 0x000cf000,
  ZDNN_FUNC_RC_F001,
  ZDNN_FUNC_RC_F002,
  ZDNN_FUNC_RC_F003,
  ZDNN_FUNC_RC_F004,
  ZDNN_FUNC_RC_F005,
  ZDNN_FUNC_RC_F006,
  ZDNN_FUNC_RC_F007,
  ZDNN_FUNC_RC_F008,
  ZDNN_FUNC_RC_F009,
  ZDNN_ALLOCATION_FAILURE = 0x00100001,
  ZDNN_INVALID_BUFFER,
  ZDNN_CONVERT_FAILURE,
  ZDNN_INVALID_STATE,
  ZDNN_UNSUPPORTED_AIU_EXCEPTION
} zdnn_status;

const char* zdnn_get_status_message(zdnn_status status);

// The codes of IBM Z's NNPA instruction, which the queries take.

typedef enum nnpa_function_code {
  NNPA_QAF = 0,
  NNPA_ADD = 16,
  NNPA_SUB,
  NNPA_MUL,
  NNPA_DIV,
  NNPA_MIN,
  NNPA_MAX,
  NNPA_LOG = 32,
  NNPA_EXP,
  NNPA_SQRT,
  NNPA_INVSQRT,
  NNPA_RELU = 49,
  NNPA_TANH,
  NNPA_SIGMOID,
  NNPA_SOFTMAX,
  NNPA_GELU,
  NNPA_BATCHNORMALIZATION = 64,
  NNPA_MOMENTS,
  NNPA_LAYERNORM,
  NNPA_NORM,
  NNPA_MAXPOOL2D = 80,
  NNPA_AVGPOOL2D,
  NNPA_LSTMACT = 96,
  NNPA_GRUACT,
  NNPA_CONVOLUTION = 112,
  NNPA_MATMUL_OP,
  NNPA_MATMUL_OP_BCAST23,
  NNPA_MATMUL_OP_BCAST1,
  NNPA_TRANSFORM = 240,
  NNPA_REDUCE
} nnpa_function_code;

typedef enum nnpa_parmblk_format { NNPA_PARMBLKFORMAT_0, NNPA_PARMBLKFORMAT_1 } nnpa_parmblk_format;

typedef enum nnpa_data_type {
  NNPA_DATATYPE_1 = 0,
  NNPA_32_BIT_BINARY_FP_SHORT = 6,
  NNPA_8_BIT_BINARY_INT = 8,
  NNPA_32_BIT_BINARY_INT = 10
} nnpa_data_type;

typedef enum nnpa_layout_format {
  NNPA_LAYOUTFMT_4DFEATURE,
  NNPA_LAYOUTFMT_4DKERNEL,
  NNPA_LAYOUTFMT_4DWEIGHTS,
  NNPA_LAYOUTFMT_4DGENERIC = 31
} nnpa_layout_format;

typedef enum nnpa_bfp_format { NNPA_BFPFMT_TINY = 1, NNPA_BFPFMT_SHORT } nnpa_bfp_format;

typedef enum nnpa_matmul_operations {
  NNPA_MATMUL_OP_ADDITION,
  NNPA_MATMUL_OP_COMP_HIGH,
  NNPA_MATMUL_OP_COMP_NOT_LOW,
  NNPA_MATMUL_OP_COMP_EQUAL,
  NNPA_MATMUL_OP_COMP_NOT_EQUAL,
  NNPA_MATMUL_OP_COMP_NOT_HIGH,
  NNPA_MATMUL_OP_COMP_LOW
} nnpa_matmul_operations;

typedef enum nnpa_matmul_bcast_operations {
  NNPA_MATMUL_BCAST_OP_ADDITION,
  NNPA_MATMUL_BCAST_OP_COMP_HIGH,
  NNPA_MATMUL_BCAST_OP_COMP_NOT_LOW,
  NNPA_MATMUL_BCAST_OP_COMP_EQUAL,
  NNPA_MATMUL_BCAST_OP_COMP_NOT_EQUAL,
  NNPA_MATMUL_BCAST_OP_COMP_NOT_HIGH,
  NNPA_MATMUL_BCAST_OP_COMP_LOW
} nnpa_matmul_bcast_operations;

typedef enum nnpa_softmax_act { NNPA_SOFTMAX_NONE, NNPA_SOFTMAX_LOG } nnpa_softmax_act;

typedef enum nnpa_reduce_operations {
  NNPA_REDUCE_OP_MINIMUM,
  NNPA_REDUCE_OP_MINIMUM_IDX,
  NNPA_REDUCE_OP_MAXIMUM,
  NNPA_REDUCE_OP_MAXIMUM_IDX
} nnpa_reduce_operations;

// Queries. Bit 0 of a mask is its highest.

#define MSB_BITMASK(width, bit) (1u << ((width) - 1 - (bit)))

typedef enum zdnn_query_datatypes {
  QUERY_DATATYPE_INTERNAL1 = 0x8000,
  QUERY_DATATYPE_BINARY_FP32 = 0x0200,
  QUERY_DATATYPE_BINARY_INT8 = 0x0080,
  QUERY_DATATYPE_BINARY_INT32 = 0x0020
} zdnn_query_datatypes;

typedef enum zdnn_query_layoutfmts {
  QUERY_LAYOUTFMT_4DFEATURE = 0x80000000,
  QUERY_LAYOUTFMT_4DKERNEL = 0x40000000,
  QUERY_LAYOUTFMT_4DWEIGHTS = 0x20000000,
  QUERY_LAYOUTFMT_4DGENERIC = 0x00000001
} zdnn_query_layoutfmts;

typedef enum zdnn_query_bfpfmts {
  QUERY_BFPFMT_TINY = 0x4000,
  QUERY_BFPFMT_SHORT = 0x2000
} zdnn_query_bfpfmts;

/// Opens the card, which the first operation or query would otherwise do.
void zdnn_init(void);
zdnn_status zdnn_refresh_nnpa_query_result(void);
/// Whether the card could be opened.
bool zdnn_is_nnpa_installed(void);
/// These two take `count` codes, and ask for all of them.
bool zdnn_is_nnpa_function_installed(int count, ...);
bool zdnn_is_nnpa_parmblk_fmt_installed(int count, ...);
bool zdnn_is_nnpa_datatype_installed(uint16_t types);
bool zdnn_is_nnpa_layout_fmt_installed(uint32_t formats);
bool zdnn_is_nnpa_conversion_installed(nnpa_data_type type, uint16_t formats);
/// The limits of a transformed tensor. Dimension 1 is the innermost.
uint32_t zdnn_get_max_for_dim(uint8_t dimension);
uint32_t zdnn_get_nnpa_max_dim_idx_size(void);
uint64_t zdnn_get_nnpa_max_tensor_size(void);
uint32_t zdnn_get_library_version(void);
char* zdnn_get_library_version_str(void);
uint32_t zdnn_get_max_runnable_version(void);
bool zdnn_is_version_runnable(uint32_t version);

// Tensors.

/// Those named ZDNN_ are of transformed tensors, and the others are of the program's arrays.
typedef enum zdnn_data_types {
  ZDNN_DLFLOAT16 = 0,
  ZDNN_BINARY_FP32 = 6,
  ZDNN_BINARY_INT8 = 8,
  ZDNN_BINARY_INT32 = 10,
  INT8 = 251,
  INT32,
  BFLOAT,
  FP16,
  FP32
} zdnn_data_types;

/// In 2DS and 3DS the first dimension counts a stack, and becomes dim4. 4DS is a recurrent layer's
/// output. FICO and ZRH hold an LSTM's and a GRU's gates side by side.
typedef enum zdnn_data_layouts {
  ZDNN_1D,
  ZDNN_2D,
  ZDNN_2DS,
  ZDNN_3D,
  ZDNN_3DS,
  ZDNN_ZRH,
  ZDNN_4D,
  ZDNN_4DS,
  ZDNN_NHWC,
  ZDNN_NCHW,
  ZDNN_FICO,
  ZDNN_HWCK,
  ZDNN_BIDIR_ZRH,
  ZDNN_BIDIR_FICO
} zdnn_data_layouts;

typedef enum zdnn_data_formats {
  ZDNN_FORMAT_4DFEATURE,
  ZDNN_FORMAT_4DKERNEL,
  ZDNN_FORMAT_4DWEIGHTS,
  ZDNN_FORMAT_4DGENERIC = 31
} zdnn_data_formats;

typedef enum zdnn_quantized_transform_types {
  QUANTIZED_DLFLOAT16,
  QUANTIZED_INT8,
  QUANTIZED_WEIGHTS_INT8
} zdnn_quantized_transform_types;

typedef struct zdnn_tensor_desc {
  zdnn_data_layouts layout;
  zdnn_data_formats format;
  zdnn_data_types type;
  uint32_t dim4, dim3, dim2, dim1;  ///< From the outermost to the innermost.
} zdnn_tensor_desc;

/// The program owns the descriptors, which must outlive it.
typedef struct zdnn_ztensor {
  zdnn_tensor_desc* pre_transformed_desc;
  zdnn_tensor_desc* transformed_desc;
  uint64_t buffer_size;
  void* buffer;  ///< Aligned to 4 KiB.
  bool is_transformed;
  char reserved[3];
  /// A quantised q stands for (q - offset) / rec_scale.
  float rec_scale;
  float offset;
  char reserved2[20];
} zdnn_ztensor;

/// One each of RNN_TYPE_, PREV_LAYER_ and USAGE_, joined by |.
typedef uint32_t zdnn_concat_info;
#define BITSHIFT_RNN_TYPE 24
#define BITSHIFT_PREV_LAYER 16
#define BITSHIFT_USAGE 8
#define RNN_TYPE_LSTM 0
#define RNN_TYPE_GRU 0x01000000
#define PREV_LAYER_NONE 0
#define PREV_LAYER_UNI 0
#define PREV_LAYER_BIDIR 0x00010000
#define USAGE_WEIGHTS 0
#define USAGE_HIDDEN_WEIGHTS 0x00000100
#define USAGE_BIASES 0x00000200
#define USAGE_HIDDEN_BIASES 0x00000300
#define CONCAT_RNN_TYPE(info) ((info) & 0xff000000u)
#define CONCAT_PREV_LAYER(info) ((info) & 0x00ff0000u)
#define CONCAT_USAGE(info) ((info) & 0x0000ff00u)

/// The sizes follow, as many as the layout has, from the outermost.
void zdnn_init_pre_transformed_desc(zdnn_data_layouts layout, zdnn_data_types type,
                                    zdnn_tensor_desc* plain, ...);
zdnn_status zdnn_generate_transformed_desc(const zdnn_tensor_desc* plain,
                                           zdnn_tensor_desc* transformed);
/// `plain` describes one gate.
zdnn_status zdnn_generate_transformed_desc_concatenated(const zdnn_tensor_desc* plain,
                                                        zdnn_concat_info info,
                                                        zdnn_tensor_desc* transformed);
zdnn_status zdnn_generate_quantized_transformed_desc(const zdnn_tensor_desc* plain,
                                                     zdnn_quantized_transform_types kind,
                                                     zdnn_tensor_desc* transformed);
uint64_t zdnn_getsize_ztensor(const zdnn_tensor_desc* transformed);

/// These two leave the buffer and its size as they are.
void zdnn_init_ztensor(zdnn_tensor_desc* plain, zdnn_tensor_desc* transformed,
                       zdnn_ztensor* tensor);
void zdnn_init_quantized_ztensor(zdnn_tensor_desc* plain, zdnn_tensor_desc* transformed,
                                 float scale, float offset, zdnn_ztensor* tensor);
/// These three allocate a buffer, for zdnn_free_ztensor_buffer() to free.
zdnn_status zdnn_allochelper_ztensor(zdnn_ztensor* tensor);
zdnn_status zdnn_init_ztensor_with_malloc(zdnn_tensor_desc* plain, zdnn_tensor_desc* transformed,
                                          zdnn_ztensor* tensor);
zdnn_status zdnn_init_quantized_ztensor_with_malloc(zdnn_tensor_desc* plain,
                                                    zdnn_tensor_desc* transformed, float scale,
                                                    float offset, zdnn_ztensor* tensor);
zdnn_status zdnn_free_ztensor_buffer(const zdnn_ztensor* tensor);
bool zdnn_is_quantized_ztensor(zdnn_ztensor* tensor);
/// Lets the tensor be transformed again.
void zdnn_reset_ztensor(zdnn_ztensor* tensor);

/// The array follows, or one for each gate.
zdnn_status zdnn_transform_ztensor(zdnn_ztensor* tensor, ...);
/// A value that is too large for DLFLOAT16 becomes the largest.
zdnn_status zdnn_transform_ztensor_with_saturation(zdnn_ztensor* tensor, ...);
zdnn_status zdnn_transform_quantized_ztensor(zdnn_ztensor* tensor, bool saturate, int8_t clip_min,
                                             int8_t clip_max, const void* array);
zdnn_status zdnn_transform_origtensor(const zdnn_ztensor* tensor, void* array);
zdnn_status zdnn_reshape_ztensor(const zdnn_ztensor* from, zdnn_ztensor* to);
/// The range always includes 0.
zdnn_status zdnn_getrange_ztensor(const zdnn_ztensor* tensor, float* min, float* max);
/// The extremes that both types can hold, stored as the plain type.
zdnn_status zdnn_get_max_limit(zdnn_data_types transformed, zdnn_data_types plain, void* limit);
zdnn_status zdnn_get_min_limit(zdnn_data_types transformed, zdnn_data_types plain, void* limit);

// Element by element, without broadcasting. A `clip` points to a float; null or 0 means none.

zdnn_status zdnn_add(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_sub(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_mul(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_div(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_min(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_max(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_log(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_exp(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_sqrt(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_tanh(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_sigmoid(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_gelu(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_invsqrt(const zdnn_ztensor* x, float epsilon, zdnn_ztensor* out);
zdnn_status zdnn_relu(const zdnn_ztensor* x, const void* clip, zdnn_ztensor* out);
zdnn_status zdnn_leaky_relu(const zdnn_ztensor* x, const void* clip, float slope,
                            zdnn_ztensor* out);

// Along dimensions. A save area may be null.

#define ZDNN_8K_SAVEAREA_SIZE 8192
#define ZDNN_SOFTMAX_SAVEAREA_SIZE 8192

typedef enum zdnn_softmax_act { SOFTMAX_ACT_NONE, SOFTMAX_ACT_LOG } zdnn_softmax_act;

typedef enum zdnn_reduce_ops {
  REDUCE_OP_MINIMUM,
  REDUCE_OP_MINIMUM_IDX,
  REDUCE_OP_MAXIMUM,
  REDUCE_OP_MAXIMUM_IDX
} zdnn_reduce_ops;

typedef enum zdnn_moments_bessel {
  MOMENTS_BESSEL_POPULATION,
  MOMENTS_BESSEL_SAMPLE
} zdnn_moments_bessel;

zdnn_status zdnn_softmax(const zdnn_ztensor* x, void* save_area, zdnn_softmax_act activation,
                         zdnn_ztensor* out);
/// Of the first `count` elements of each row, or of all if that is 0. The others become 0.
zdnn_status zdnn_softmax_mask(const zdnn_ztensor* x, void* save_area, zdnn_softmax_act activation,
                              uint32_t count, zdnn_ztensor* out);
zdnn_status zdnn_reduce(const zdnn_ztensor* x, void* save_area, zdnn_reduce_ops operation,
                        zdnn_ztensor* out);
/// The Euclidean distance between rows.
zdnn_status zdnn_norm(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out);
zdnn_status zdnn_batchnorm(const zdnn_ztensor* x, const zdnn_ztensor* scale,
                           const zdnn_ztensor* bias, zdnn_ztensor* out);
/// Over all but dim4.
zdnn_status zdnn_moments(const zdnn_ztensor* x, zdnn_moments_bessel correction, zdnn_ztensor* mean,
                         zdnn_ztensor* variance);
zdnn_status zdnn_layernorm(const zdnn_ztensor* x, const zdnn_ztensor* mean,
                           const zdnn_ztensor* variance, float beta, float gamma, float epsilon,
                           zdnn_ztensor* out);

// On NHWC images. Strides of 0 mean that the window is the whole image.

typedef enum zdnn_pool_padding { VALID_PADDING, SAME_PADDING } zdnn_pool_padding;

typedef enum zdnn_conv2d_act { CONV2D_ACT_NONE, CONV2D_ACT_RELU } zdnn_conv2d_act;

zdnn_status zdnn_meanreduce2d(const zdnn_ztensor* x, zdnn_ztensor* out);
zdnn_status zdnn_avgpool2d(const zdnn_ztensor* x, zdnn_pool_padding padding, uint32_t kernel_height,
                           uint32_t kernel_width, uint32_t stride_height, uint32_t stride_width,
                           zdnn_ztensor* out);
zdnn_status zdnn_maxpool2d(const zdnn_ztensor* x, zdnn_pool_padding padding, uint32_t kernel_height,
                           uint32_t kernel_width, uint32_t stride_height, uint32_t stride_width,
                           zdnn_ztensor* out);
zdnn_status zdnn_conv2d(const zdnn_ztensor* x, const zdnn_ztensor* kernel, const zdnn_ztensor* bias,
                        zdnn_pool_padding padding, uint32_t stride_height, uint32_t stride_width,
                        zdnn_conv2d_act activation, const void* clip, zdnn_ztensor* out);

// The product of a and b, plus c or compared with c. A work area may be null.

typedef enum zdnn_matmul_ops {
  MATMUL_OP_ADDITION,
  MATMUL_OP_GREATER,
  MATMUL_OP_GREATER_EQUAL,
  MATMUL_OP_EQUAL,
  MATMUL_OP_NOT_EQUAL,
  MATMUL_OP_LESSER_EQUAL,
  MATMUL_OP_LESSER
} zdnn_matmul_ops;

typedef enum zdnn_matmul_bcast_ops {
  MATMUL_BCAST_OP_ADDITION,
  MATMUL_BCAST_OP_GREATER,
  MATMUL_BCAST_OP_GREATER_EQUAL,
  MATMUL_BCAST_OP_EQUAL,
  MATMUL_BCAST_OP_NOT_EQUAL,
  MATMUL_BCAST_OP_LESSER_EQUAL,
  MATMUL_BCAST_OP_LESSER
} zdnn_matmul_bcast_ops;

zdnn_status zdnn_matmul_op(const zdnn_ztensor* a, const zdnn_ztensor* b, const zdnn_ztensor* c,
                           zdnn_matmul_ops operation, zdnn_ztensor* out);
/// Either a, or b and c, serve the whole stack.
zdnn_status zdnn_matmul_bcast_op(const zdnn_ztensor* a, const zdnn_ztensor* b,
                                 const zdnn_ztensor* c, zdnn_matmul_bcast_ops operation,
                                 zdnn_ztensor* out);
zdnn_status zdnn_matmul_transpose_op(const zdnn_ztensor* a, const zdnn_ztensor* b,
                                     const zdnn_ztensor* c, bool transpose_a, bool transpose_b,
                                     zdnn_matmul_ops operation, zdnn_ztensor* out);
zdnn_status zdnn_quantized_matmul_op(const zdnn_ztensor* a, const zdnn_ztensor* b,
                                     const zdnn_ztensor* c, zdnn_matmul_ops operation,
                                     int8_t clip_min, int8_t clip_max, bool disable_clipping,
                                     bool dequantize, bool pre_computed, void* work_area,
                                     zdnn_ztensor* out);

// Recurrent layers. `out` has every time step, or only the last that was computed.

typedef enum lstm_gru_direction { FWD, BWD, BIDIR } lstm_gru_direction;

zdnn_status zdnn_lstm(const zdnn_ztensor* x, const zdnn_ztensor* first_hidden,
                      const zdnn_ztensor* first_cell, const zdnn_ztensor* weights,
                      const zdnn_ztensor* biases, const zdnn_ztensor* hidden_weights,
                      const zdnn_ztensor* hidden_biases, lstm_gru_direction direction,
                      void* work_area, zdnn_ztensor* out, zdnn_ztensor* last_cell);
zdnn_status zdnn_gru(const zdnn_ztensor* x, const zdnn_ztensor* first_hidden,
                     const zdnn_ztensor* weights, const zdnn_ztensor* biases,
                     const zdnn_ztensor* hidden_weights, const zdnn_ztensor* hidden_biases,
                     lstm_gru_direction direction, void* work_area, zdnn_ztensor* out);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
