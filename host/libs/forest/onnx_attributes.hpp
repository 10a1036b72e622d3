// The attributes of an ONNX node, with the lists in its tensors.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstring>

#include "host/libs/forest/checks.hpp"

namespace caper::forest::detail {

template <typename Stored>
std::vector<double> raw_values_of(const std::string& bytes) {
  std::vector<double> values(bytes.size() / sizeof(Stored));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored value;
    std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
    values[i] = value;
  }
  return values;
}

inline std::vector<double> values_of(std::string_view name, const ::onnx::TensorProto& tensor) {
  if (tensor.data_location() == ::onnx::TensorProto::EXTERNAL) {
    refuse("{} is in another file; save the model without external data", name);
  }
  const auto either = [&]<typename Stored>(Stored, const auto& field) {
    return tensor.has_raw_data() ? raw_values_of<Stored>(tensor.raw_data())
                                 : std::vector<double>(field.begin(), field.end());
  };
  switch (tensor.data_type()) {
    case ::onnx::TensorProto::FLOAT:
      return either(float{}, tensor.float_data());
    case ::onnx::TensorProto::DOUBLE:
      return either(double{}, tensor.double_data());
    case ::onnx::TensorProto::UINT8:
      return either(std::uint8_t{}, tensor.int32_data());
    default:
      refuse("{} has a type that is not supported; use float or double", name);
  }
}

/// One that is absent is empty.
class OnnxAttributes {
 public:
  using Length = std::optional<std::size_t>;

  explicit OnnxAttributes(const ::onnx::NodeProto& node) : node_(node) {}

  const ::onnx::AttributeProto& operator[](std::string_view name) const {
    for (const ::onnx::AttributeProto& attribute : node_.attribute()) {
      if (attribute.name() == name) return attribute;
    }
    return ::onnx::AttributeProto::default_instance();
  }

  [[nodiscard]] bool has(std::string_view name) const { return (*this)[name].has_name(); }

  [[nodiscard]] std::span<const std::int64_t> integers(std::string_view name,
                                                       Length length = {}) const {
    const auto& values = (*this)[name].ints();
    const std::span result(values.data(), static_cast<std::size_t>(values.size()));
    if (length) require_length(name, result.size(), *length);
    return result;
  }

  /// From a list of floats, a tensor, or the tensor whose name ends in _as_tensor.
  [[nodiscard]] std::vector<double> reals(const std::string& name, Length length = {}) const {
    const auto& attribute = (*this)[has(name + "_as_tensor") ? name + "_as_tensor" : name];
    std::vector<double> values(attribute.floats().begin(), attribute.floats().end());
    if (attribute.has_t()) values = values_of(name, attribute.t());
    if (length) require_length(name, values.size(), *length);
    return values;
  }

  /// Where a string is among `choices`.
  static std::size_t choice(std::string_view name, std::string_view value,
                            std::span<const std::string_view> choices) {
    const auto found = std::ranges::find(choices, value);
    if (found == choices.end()) refuse("{} has the unknown value {}", name, excerpt(value));
    return static_cast<std::size_t>(found - choices.begin());
  }

  /// The same for an attribute, which is a string in earlier opsets and a number from the fifth.
  [[nodiscard]] std::size_t option(std::string_view name, std::span<const std::string_view> choices,
                                   std::size_t by_default) const {
    if (!has(name)) return by_default;
    const auto& attribute = (*this)[name];
    if (attribute.has_s()) return choice(name, attribute.s(), choices);
    return bounded(name, attribute.i(), 0, std::ssize(choices) - 1);
  }

 private:
  const ::onnx::NodeProto& node_;
};

}  // namespace caper::forest::detail
