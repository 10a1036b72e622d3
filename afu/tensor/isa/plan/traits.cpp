#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

constexpr Types kFloats =
    type_bit(DataType::Float32) | type_bit(DataType::Float16) | type_bit(DataType::BFloat16);
constexpr Types kUInt8 = type_bit(DataType::UInt8);
constexpr Types kBytes = type_bit(DataType::Int8) | kUInt8;
constexpr Types kInt32 = type_bit(DataType::Int32);
constexpr Types kIntegers = kInt32 | type_bit(DataType::Int64);
constexpr Types kPointers = type_bit(DataType::Pointer);
constexpr Types kAnyType = kFloats | kBytes | kIntegers | kPointers | type_bit(DataType::Bool);

constexpr Role result(const char* name, Types types = kFloats) { return {name, types, true}; }
constexpr Role operand(const char* name, Types types = kFloats) { return {name, types}; }
constexpr Role optional_role(Role role) {
  role.optional = true;
  return role;
}
constexpr Role reusable(Role role) {
  role.in_place = true;
  return role;
}
constexpr Role pointed_to(const char* name) {
  return {.name = name, .types = kFloats, .relative = true};
}

constexpr Role kOut = result("the output");
constexpr Role kIn = reusable(operand("the input"));
constexpr Role kProductOut = result("the output", kFloats | kBytes | kInt32);
constexpr Role kProductBias = optional_role(reusable(operand("the bias", kFloats | kInt32)));
constexpr Role kMaskRole = optional_role(operand("the mask", kFloats | type_bit(DataType::Bool)));

constexpr std::array kMatmul{kProductOut,
                             operand("a", kFloats | kBytes),
                             operand("b", kFloats | kBytes),
                             kProductBias,
                             optional_role(operand("scales")),
                             optional_role(operand("b_zero_points", kBytes)),
                             optional_role(operand("a_scale", type_bit(DataType::Float32))),
                             optional_role(operand("a_zero_point", kUInt8))};
constexpr std::array kConvolution{kProductOut, operand("the input", kFloats | kBytes),
                                  operand("the kernel", kFloats | kBytes), kProductBias};
constexpr std::array kDepthwise{kOut, operand("the input"), operand("the kernel"),
                                optional_role(reusable(operand("the bias")))};
constexpr std::array kEmbedding{kOut, operand("the table", kPointers), pointed_to("the row"),
                                optional_role(operand("the index list", kIntegers))};
constexpr std::array kUnary{kOut, kIn};
constexpr std::array kBinary{kOut, reusable(operand("a")), reusable(operand("b"))};
constexpr std::array kBatchNorm{kOut,
                                kIn,
                                operand("the scale"),
                                operand("the bias"),
                                optional_role(operand("the mean")),
                                optional_role(operand("the variance"))};
constexpr std::array kTransform{result("the output", kAnyType),
                                reusable(operand("the input", kAnyType))};
constexpr std::array kNorm{kOut, kIn, optional_role(operand("the scale")),
                           optional_role(operand("the bias"))};
constexpr std::array kDistance{kOut, operand("a"), operand("b")};
constexpr std::array kMoments{result("the mean"), operand("the input"), result("the variance")};
constexpr std::array kCalibrate{result("the scale", type_bit(DataType::Float32)),
                                operand("the input"), result("the zero point", kUInt8)};
constexpr std::array kShrinking{kOut, operand("the input")};
constexpr std::array kExtreme{result("the output", kFloats | kIntegers), operand("the input")};
constexpr std::array kRotary{kOut, kIn, operand("the cosine"), operand("the sine")};
constexpr std::array kLstm{optional_role(kOut),
                           operand("the input"),
                           operand("input_weights"),
                           operand("hidden_weights"),
                           optional_role(operand("input_bias")),
                           optional_role(operand("hidden_bias")),
                           optional_role(operand("first_hidden")),
                           optional_role(result("last_hidden")),
                           optional_role(operand("first_cell")),
                           optional_role(result("last_cell"))};
constexpr std::array kAttention{kOut, operand("the query"), operand("the key"),
                                operand("the value"), kMaskRole};
constexpr std::array kPagedAttention{kOut,
                                     operand("the query"),
                                     pointed_to("the key page"),
                                     pointed_to("the value page"),
                                     kMaskRole,
                                     operand("the key table", kPointers),
                                     operand("the value table", kPointers)};

// In the order of Feature.
constexpr std::array<Traits, static_cast<std::size_t>(Feature::PagedAttention) + 1> kTraits{{
    {"matmul", Family::Product, kMatmul},
    {"convolution", Family::Product, kConvolution},
    {"embedding", Family::Embedding, kEmbedding},
    {"add", Family::Map, kBinary},
    {"subtract", Family::Map, kBinary},
    {"multiply", Family::Map, kBinary},
    {"divide", Family::Map, kBinary, 4},
    {"minimum", Family::Map, kBinary},
    {"maximum", Family::Map, kBinary},
    {"log", Family::Map, kUnary, 4},
    {"exp", Family::Map, kUnary, 4},
    {"sqrt", Family::Map, kUnary, 4},
    {"inverse_sqrt", Family::Map, kUnary, 4},
    {"relu", Family::Map, kUnary},
    {"leaky_relu", Family::Map, kUnary},
    {"gelu", Family::Map, kUnary, 8},
    {"gelu_erf", Family::Map, kUnary, 8},
    {"tanh", Family::Map, kUnary, 4},
    {"sigmoid", Family::Map, kUnary, 4},
    {"batch_norm", Family::Map, kBatchNorm, 2},
    {"transform", Family::Map, kTransform},
    {"softmax", Family::Row, kUnary, 7},
    {"layer_norm", Family::Row, kNorm, 5},
    {"rms_norm", Family::Row, kNorm, 3},
    {"l2_normalise", Family::Row, kUnary, 2},
    {"distance", Family::Row, kDistance, 2},
    {"moments", Family::Row, kMoments, 3},
    {"reduce (sum)", Family::Row, kShrinking},
    {"reduce (mean)", Family::Row, kShrinking},
    {"reduce (min or max)", Family::Row, kExtreme},
    {"rotary", Family::Row, kRotary, 2},
    {"max_pool", Family::Pool, kShrinking},
    {"average_pool", Family::Pool, kShrinking},
    {"lstm", Family::Recurrent, kLstm, 24},
    {"gru", Family::Recurrent, std::span(kLstm).first(kFirstCell), 18},
    {"attention", Family::Attention, kAttention, 8},
    {"paged_attention", Family::Attention, kPagedAttention, 8},
}};
// Those that are numbered after the forms.
constexpr std::array<Traits, kFeatures - static_cast<std::size_t>(Feature::Calibrate)> kLaterTraits{
    {
        {"calibrate", Family::Row, kCalibrate, 2},
        {"depthwise_convolution", Family::Pool, kDepthwise},
    }};

constexpr std::array<const char*, kFeatures - kTraits.size() - kLaterTraits.size()> kForms{
    "float32 precision",
    "bfloat16 precision",
    "int8 precision",
    "transposed operands",
    "broadcasting of a",
    "comparison with the bias",
    "explicit padding",
    "groups",
    "dilation",
    "broadcasting",
    "vector scale or bias in a norm",
    "count in a softmax",
    "reset before the linear step",
    "uint8",
    "scales or zero points in tensors"};

}  // namespace

const Traits& traits_of(Feature operation) {
  const auto number = static_cast<std::size_t>(operation);
  return number < kTraits.size() ? kTraits[number]
                                 : kLaterTraits.at(number - kTraits.size() - kForms.size());
}

std::size_t slots_of(const Operation& operation) {
  if (operation.code == Feature::Matmul && !operation.has(kScaled)) return kCommonSlots;
  return traits_of(operation.code).roles.size();
}

std::string_view name_of(Feature feature) {
  const auto number = static_cast<std::size_t>(feature);
  return is_operation(feature) ? traits_of(feature).name : kForms.at(number - kTraits.size());
}

std::string_view name_of(DataType type) {
  constexpr std::array kNames{"float32", "float16", "bfloat16", "int8", "int32",
                              "int64",   "bool",    "pointer",  "uint8"};
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace caper::tensor::core
