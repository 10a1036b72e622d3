#include "host/libs/graph/memory.hpp"

namespace caper::graph {
namespace {

struct TypeTraits {
  std::string_view name;
  std::size_t bytes;
  std::optional<tensor::DataType> on_card{};
};

// In the order of Type.
constexpr auto kTypes = std::to_array<TypeTraits>({
    {"float32", 4, tensor::DataType::Float32},
    {"float16", 2, tensor::DataType::Float16},
    {"bfloat16", 2, tensor::DataType::BFloat16},
    {"float64", 8},
    {"int8", 1, tensor::DataType::Int8},
    {"int16", 2},
    {"int32", 4, tensor::DataType::Int32},
    {"int64", 8, tensor::DataType::Int64},
    {"uint8", 1, tensor::DataType::UInt8},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1, tensor::DataType::Bool},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
    {"float6_e2m3fn", 1},
    {"float6_e3m2fn", 1},
    {"float4_e2m1fn", 1},
    {"int4", 1},
    {"int2", 1},
    {"uint4", 1},
    {"uint2", 1},
});

template <typename Make>
auto as_argument(const Make& make) {
  try {
    return make();
  } catch (const std::runtime_error& refusal) {
    throw std::invalid_argument(refusal.what());
  }
}

}  // namespace

std::size_t size_of(Type type) { return kTypes.at(static_cast<std::size_t>(type)).bytes; }

std::string_view name_of(Type type) { return kTypes.at(static_cast<std::size_t>(type)).name; }

Type numpy_type(Type type) {
  if (type != Type::BFloat16 && !detail::is_narrow(type)) return type;
  return detail::is_float(type) ? Type::Float32 : Type::Int8;
}

Array::Array(Type type, Shape shape)
    : Array(as_argument([&, own = std::move(shape)] { return detail::uninitialised(type, own); })) {
  std::memset(data_, 0, static_cast<std::size_t>(size()) * size_of(type));
}

Array Array::borrow(const void* data, Type type, Shape shape, Shape strides,
                    std::shared_ptr<const void> owner) {
  const std::int64_t count = as_argument([&] { return detail::count_of(shape); });
  if (!strides.empty() && strides.size() != shape.size()) {
    throw std::invalid_argument(fmt::format("the strides {} don't fit the shape {}",
                                            detail::text_of(strides), detail::text_of(shape)));
  }
  if (data == nullptr && count > 0) throw std::invalid_argument("an array has a null pointer");
  Array array;
  array.data_ = const_cast<void*>(data);
  array.type_ = type;
  array.present_ = true;
  array.strides_ = strides.empty() ? detail::row_major_strides(shape) : std::move(strides);
  array.shape_ = std::move(shape);
  array.owner_ = std::move(owner);
  return array;
}

std::int64_t Array::size() const { return present_ ? detail::count_of(shape_) : 0; }

bool Array::is_row_major() const { return detail::View::of(*this).is_row_major(); }

void Array::require(Type type, std::int64_t count) const {
  if (!present_) throw std::invalid_argument("there is no array");
  if (type != type_) {
    throw std::invalid_argument(
        fmt::format("the array is {}, not {}", name_of(type_), name_of(type)));
  }
  if (count != size()) {
    throw std::invalid_argument(fmt::format("the shape {} has {} elements, not {}",
                                            detail::text_of(shape_), size(), count));
  }
  if (!is_row_major()) throw std::invalid_argument("the array is not row-major: use copy_as()");
}

Array Array::copy_as(Type type) const {
  if (!present_) throw std::invalid_argument("there is no array");
  Array copy = as_argument([&] { return detail::uninitialised(type, shape_); });
  detail::copy_elements(detail::View::of(*this), detail::View::of(copy));
  return copy;
}

tensor::Tensor Array::tensor() const {
  if (!present_) return {};
  return {data_, detail::card_type(type_), shape_, strides_};
}

tensor::DataType detail::card_type(Type type) {
  const auto found = kTypes.at(static_cast<std::size_t>(type)).on_card;
  if (!found) throw std::invalid_argument(fmt::format("a Tensor can't be {}", name_of(type)));
  return *found;
}

}  // namespace caper::graph
