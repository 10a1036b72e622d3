#include "host/libs/onnx/tensors.hpp"

#include <charconv>
#include <fstream>

namespace caper::onnx::detail {
namespace {

namespace fs = std::filesystem;
using graph::detail::bytes_of;
using graph::detail::count_of;
using graph::detail::text_of;
using graph::detail::uninitialised;

template <typename Numbers>
Shape shape_from(const Numbers& numbers) {
  return std::vector<Index>(numbers.begin(), numbers.end());
}

/// Elements of fewer than 8 bits are packed.
Index stored_bytes(const graph::Spec& spec) {
  return (count_of(spec.shape) * graph::detail::bits_of(spec.type) + 7) / 8;
}

/// In place, so from the last element to the first.
Array unpacked(Array array) {
  const int bits = graph::detail::bits_of(array.type());
  auto* const bytes = static_cast<std::uint8_t*>(array.data());
  for (Index i = bits < 8 ? array.size() : 0; i-- > 0;) {
    const Index first = i * bits;
    const int both = bytes[first / 8] | bytes[(first + bits - 1) / 8] << 8;
    bytes[i] = static_cast<std::uint8_t>((both >> first % 8) & ((1 << bits) - 1));
  }
  return array;
}

void require_bytes(const graph::Spec& spec, Index found) {
  const Index wanted = stored_bytes(spec);
  if (found == wanted) return;
  refuse("{} of {} take {} bytes, but it has {}", text_of(spec.shape), name_of(spec.type), wanted,
         found);
}

/// A narrow type lies in the low bytes of a wider field.
template <typename Field>
Array from_field(const Field& field, const graph::Spec& spec) {
  const std::size_t width = size_of(spec.type);
  // Of the narrow types, only those of 6 bits have a field to each element.
  const bool packed = graph::detail::bits_of(spec.type) != 6;
  require_bytes({packed ? spec.type : Type::UInt8, spec.shape}, field.size() * bytes_of(spec.type));
  Array array = uninitialised(spec.type, spec.shape);
  auto* next = static_cast<std::byte*>(array.data());
  for (const auto& value : field) std::memcpy(std::exchange(next, next + width), &value, width);
  return packed ? unpacked(array) : array;
}

Index whole_number(const ::onnx::StringStringEntryProto& entry) {
  const std::string_view text = entry.value();
  Index number = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && number >= 0) return number;
  refuse("its external data has the {} {:?}", entry.key(), text);
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  const fs::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

fs::path TensorReader::inside_folder(const std::string& location) const {
  if (model_.empty()) refuse("it has external data, which only a model in a file may have");
  const fs::path folder = fs::canonical(fs::absolute(model_).parent_path());
  const fs::path named = (folder / location).lexically_normal();
  std::error_code error;
  const fs::path real = fs::canonical(named, error);
  // In a Hugging Face cache the model is a link too, into the folder where its data really is.
  const bool inside =
      error || lies_in(real, folder) || real.parent_path() == fs::canonical(model_).parent_path();
  if (fs::path(location).is_absolute() || !lies_in(named, folder) || !inside) {
    refuse("its external data {:?} lies outside the model's folder", location);
  }
  if (error || !fs::is_regular_file(real)) {
    refuse("its external data {:?}: {}", location, error ? error.message() : "it is not a file");
  }
  return real;
}

Array TensorReader::read_external(const ::onnx::TensorProto& tensor,
                                  const graph::Spec& spec) const {
  const Index bytes = stored_bytes(spec);
  std::string location;
  Index offset = 0;
  for (const ::onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = whole_number(entry);
    if (entry.key() == "length") require_bytes(spec, whole_number(entry));
  }
  const fs::path path = inside_folder(location);
  files_read_.insert(path);
  if (const auto size = static_cast<Index>(fs::file_size(path)); offset > size - bytes) {
    refuse("its external data {:?} is truncated: it has {} bytes, and {} are wanted from {} on",
           location, size, bytes, offset);
  }
  Array array = uninitialised(spec.type, spec.shape);
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(offset).read(static_cast<char*>(array.data()), bytes)) {
    refuse("its external data {:?}: {}", location, std::generic_category().message(errno));
  }
  return unpacked(array);
}

Array TensorReader::take(::onnx::TensorProto& tensor) const {
  ::onnx::TensorProto own;
  own.Swap(&tensor);
  const graph::Spec spec{graph::detail::type_numbered(own.data_type()), shape_from(own.dims())};
  if (own.data_location() == ::onnx::TensorProto::EXTERNAL) return read_external(own, spec);
  if (own.has_raw_data()) {
    require_bytes(spec, std::ssize(own.raw_data()));
    Array array = uninitialised(spec.type, spec.shape);
    std::memcpy(array.data(), own.raw_data().data(), own.raw_data().size());
    return unpacked(array);
  }
  switch (spec.type) {
    case Type::Float32:
      return from_field(own.float_data(), spec);
    case Type::Float64:
      return from_field(own.double_data(), spec);
    case Type::Int64:
      return from_field(own.int64_data(), spec);
    case Type::UInt32:
    case Type::UInt64:
      return from_field(own.uint64_data(), spec);
    default:
      return from_field(own.int32_data(), spec);
  }
}

Array TensorReader::take(::onnx::SparseTensorProto& tensor) const {
  const Shape shape = shape_from(tensor.dims());
  const Index size = count_of(shape);
  const Array values = take(*tensor.mutable_values());
  const Array indices = take(*tensor.mutable_indices()).copy_as(Type::Int64);
  // Each value has one flat index, or one for every axis.
  const Shape sizes = indices.shape().size() == 2 ? shape : Shape{size};
  if (indices.size() != values.size() * std::ssize(sizes))
    refuse("its indices don't fit its values");
  graph::detail::require_memory(size * bytes_of(values.type()), "it");
  Array dense(values.type(), shape);
  const Index width = bytes_of(values.type());
  const auto* index = static_cast<const Index*>(indices.data());
  for (Index i = 0; i < values.size(); ++i) {
    Index offset = 0;
    for (const Index extent : sizes) {
      if (*index < 0 || *index >= extent)
        refuse("the index {} is outside {}", *index, text_of(shape));
      offset = offset * extent + *index++;
    }
    std::memcpy(static_cast<std::byte*>(dense.data()) + offset * width,
                static_cast<const std::byte*>(values.data()) + i * width,
                static_cast<std::size_t>(width));
  }
  return dense;
}

}  // namespace caper::onnx::detail
