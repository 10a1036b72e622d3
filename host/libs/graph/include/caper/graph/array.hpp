// The data that graphs take and give. Include <caper/graph.hpp>.
#pragma once

#include <algorithm>
#include <caper/tensor.hpp>
#include <filesystem>
#include <span>

namespace caper::graph {

using tensor::Shape;

/// A graph, or the file that it came from, is wrong or beyond a limit.
struct ModelError : Error {
  using Error::Error;
};

/// An input, or the file that it came from, is not what the graph takes.
struct InputError : Error {
  using Error::Error;
};

enum class Type : std::uint8_t {
  Float32,
  Float16,
  BFloat16,
  Float64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool,
  // ONNX's narrow types. Each element lies in the low bits of a byte of its own.
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0,
  Float6E2M3,
  Float6E3M2,
  Float4E2M1,
  Int4,
  Int2,
  UInt4,
  UInt2
};

std::size_t size_of(Type type);
/// As NumPy has it: "float32".
std::string_view name_of(Type type);
/// The type itself if NumPy has it, and otherwise float32 or int8, which hold all its values.
Type numpy_type(Type type);

template <typename T>
constexpr Type type_of() {
  using Element = std::remove_cv_t<T>;
  if constexpr (std::same_as<Element, bool>) {
    return Type::Bool;
  } else if constexpr (std::integral<Element>) {
    const Type narrowest = std::signed_integral<Element> ? Type::Int8 : Type::UInt8;
    return static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(sizeof(Element)));
  } else if constexpr (std::same_as<Element, tensor::Float16>) {
    return Type::Float16;
  } else if constexpr (std::same_as<Element, tensor::BFloat16>) {
    return Type::BFloat16;
  } else if constexpr (std::same_as<Element, double>) {
    return Type::Float64;
  } else {
    static_assert(std::same_as<Element, float>, "no Type is this type");
    return Type::Float32;
  }
}

struct Spec {
  Type type = Type::Float32;
  Shape shape{};

  bool operator==(const Spec& other) const = default;
};

/// Elements with a type, a shape and strides. Copies share the elements. A mistake in the use of
/// one throws std::invalid_argument, as does a shape past 16 dimensions or 2^31 - 1 elements.
class Array {
 public:
  /// No array.
  Array() = default;
  /// Row-major zeros of its own.
  Array(Type type, Shape shape);
  /// A row-major copy of `values`.
  template <typename T>
  Array(const std::vector<T>& values, Shape shape) : Array(type_of<T>(), std::move(shape)) {
    require(type_of<T>(), std::ssize(values));
    std::copy(values.begin(), values.end(), static_cast<T*>(data_));
  }
  template <typename T>
  static Array scalar(T value) {
    return Array(std::vector<T>{value}, Shape());
  }
  /// Someone else's elements, which must outlive it unless `owner` keeps them. Strides count
  /// elements; without them it is row-major. A session never writes to an input or a constant.
  static Array borrow(const void* data, Type type, Shape shape, Shape strides = {},
                      std::shared_ptr<const void> owner = {});

  explicit operator bool() const { return present_; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] Spec spec() const { return {type_, shape_}; }
  /// In elements.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return owner_; }
  [[nodiscard]] bool is_row_major() const;

  /// The elements of a row-major array of T.
  template <typename T>
  [[nodiscard]] std::span<T> values() const {
    require(type_of<T>(), size());
    return {static_cast<T*>(data_), static_cast<std::size_t>(size())};
  }
  /// A row-major copy, converted as by ONNX's Cast.
  [[nodiscard]] Array copy_as(Type type) const;
  /// The same elements, for caper::tensor, which must have their type.
  [[nodiscard]] tensor::Tensor tensor() const;

 private:
  void require(Type type, std::int64_t count) const;

  void* data_ = nullptr;
  Type type_ = Type::Float32;
  bool present_ = false;
  Shape shape_;
  Shape strides_;
  std::shared_ptr<const void> owner_;
};

/// NumPy's .npy, in either byte order and either layout. Throws InputError.
Array load_npy(const std::filesystem::path& path);
/// As its numpy_type(). Throws Error, and then a file that was there is as it was.
void save_npy(const std::filesystem::path& path, const Array& array);

}  // namespace caper::graph
