// NumPy's file format, versions 1 to 3.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "host/base/outputs.hpp"
#include "host/libs/graph/memory.hpp"

namespace caper::graph {
namespace {

using detail::Index;

constexpr std::string_view kNpyMagic = "\x93NUMPY";
// In the order of Type.
constexpr std::array<std::string_view, 13> kNpyTypes{"f4", "f2", "",   "f8", "i1", "i2", "i4",
                                                     "i8", "u1", "u2", "u4", "u8", "b1"};

std::string read_bytes(std::istream& file, std::size_t count) {
  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), static_cast<std::streamsize>(count))) refuse("it is truncated");
  return bytes;
}

/// The header's dictionary, without spaces and with single quotes.
std::string read_npy_header(std::istream& file) {
  constexpr std::size_t kLongestHeader = 65535;
  std::string start(kNpyMagic.size(), '\0');
  file.read(start.data(), std::ssize(start));
  if (start.starts_with("PK")) refuse("it is an archive of arrays: save one with numpy.save");
  if (start != kNpyMagic) refuse("it is not a .npy file: make one with numpy.save");
  const int version = static_cast<unsigned char>(read_bytes(file, 2)[0]);
  if (version < 1 || version > 3) refuse("it has version {} of the format, not 1 to 3", version);
  std::size_t length = 0;
  const std::string digits = read_bytes(file, version == 1 ? 2 : 4);
  std::memcpy(&length, digits.data(), digits.size());
  if (length > kLongestHeader) refuse("its header is longer than {} bytes", kLongestHeader);
  std::string header = read_bytes(file, length);
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

std::string_view npy_field(std::string_view header, std::string_view start, char end) {
  const std::size_t found = header.find(start);
  const std::size_t last = header.find(end, found + start.size());
  if (found == std::string_view::npos || last == std::string_view::npos) {
    refuse("its header does not describe a plain array");
  }
  return header.substr(found + start.size(), last - found - start.size());
}

Shape npy_shape(std::string_view text) {
  Shape shape;
  while (!text.empty()) {
    std::string_view word = text.substr(0, text.find(','));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.ends_with('L')) word.remove_suffix(1);
    const auto [end, error] = std::from_chars(word.begin(), word.end(), shape.emplace_back());
    if (error != std::errc() || end != word.end()) refuse("its header has no valid shape");
  }
  return shape;
}

Array read_npy(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) refuse("it is a folder, not a .npy file");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("{}", std::generic_category().message(errno));
  const std::string header = read_npy_header(file);
  const std::string_view code = npy_field(header, "'descr':'", '\'');
  const auto* const known =
      code.size() == 3 ? std::ranges::find(kNpyTypes, code.substr(1)) : kNpyTypes.end();
  if (known == kNpyTypes.end()) refuse("its elements are {:?}, which is no plain number", code);
  const auto type = static_cast<Type>(known - kNpyTypes.begin());
  const bool by_columns = header.find("'fortran_order':True") != std::string::npos;
  Shape shape = npy_shape(npy_field(header, "'shape':(", ')'));
  const Index width = detail::bytes_of(type);
  const Index bytes = detail::count_of(shape) * width;
  if (std::filesystem::is_regular_file(path)) {
    const Index left = static_cast<Index>(std::filesystem::file_size(path)) - file.tellg();
    if (left != bytes) {
      refuse("it {}: {} of {} take {} bytes, and it has {}",
             left < bytes ? "is truncated" : "has more than one array's bytes",
             detail::text_of(shape), name_of(type), bytes, left);
    }
  }
  if (by_columns) std::ranges::reverse(shape);
  Array array = detail::uninitialised(type, shape);
  char* const data = static_cast<char*>(array.data());
  if (!file.read(data, bytes)) refuse("it is truncated");
  for (Index at = 0; code[0] == '>' && at < bytes; at += width) {
    std::reverse(data + at, data + at + width);
  }
  if (!by_columns) return array;
  Shape backwards = detail::counting(0, shape.size());
  std::ranges::reverse(backwards);
  return detail::View::of(array).permuted(backwards).array().copy_as(type);
}

}  // namespace

Array load_npy(const std::filesystem::path& path) try {
  return read_npy(path);
} catch (const std::runtime_error& refusal) {
  throw InputError(path.string(), refusal.what());
}

void save_npy(const std::filesystem::path& path, const Array& array) {
  constexpr std::size_t kAlignment = 64;
  const Type type = numpy_type(array.type());
  const Array plain =
      array && type == array.type() && array.is_row_major() ? array : array.copy_as(type);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(type) == 1 ? '|' : '<', kNpyTypes.at(static_cast<std::size_t>(type)),
                  fmt::join(plain.shape(), ", "), plain.shape().size() == 1 ? "," : "");
  header.append(kAlignment - 1 - (kNpyMagic.size() + 4 + header.size()) % kAlignment, ' ') += '\n';
  const std::array sizes{'\1', '\0', static_cast<char>(header.size() % 256),
                         static_cast<char>(header.size() / 256)};
  try {
    require_writable(path);
    NewFile file(path);
    file.write(std::string(kNpyMagic).append(sizes.data(), sizes.size()) + header);
    file.write({static_cast<const char*>(plain.data()),
                static_cast<std::size_t>(plain.size()) * size_of(type)});
    file.commit();
  } catch (const std::runtime_error& refusal) {
    throw Error("the array is not saved", refusal.what());
  }
}

}  // namespace caper::graph
