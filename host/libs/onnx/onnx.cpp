#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <fstream>

#include "host/libs/onnx/importer.hpp"

namespace caper::onnx {
namespace {

namespace fs = std::filesystem;

/// The most that Protocol Buffers can hold.
constexpr std::uintmax_t kLargestFile = (std::uintmax_t{1} << 31) - 1;

void require_size(std::uintmax_t bytes) {
  if (bytes == 0) refuse("it is empty");
  if (bytes > kLargestFile)
    refuse("it has {} bytes, and the limit is 2 GiB; the rest must be external data", bytes);
}

[[noreturn]] void refuse_as_unreadable(std::string_view start, std::string_view kind) {
  if (start.starts_with("version https://git-lfs"))
    refuse("it is a Git LFS pointer: fetch the file with git lfs pull");
  if (start.starts_with("PK"))
    refuse("it is a ZIP archive, as PyTorch saves, and not {}: export that", kind);
  if (start.starts_with("\x93NUMPY")) refuse("it is a .npy file, not {}", kind);
  if (start.starts_with("\x1f\x8b")) refuse("it is compressed with gzip: unpack it");
  refuse("it is truncated, or is not {}", kind);
}

void read_message(const fs::path& path, google::protobuf::MessageLite& message,
                  std::string_view kind) {
  constexpr int kBlockBytes = 1 << 16;
  if (fs::is_directory(path)) refuse("it is a folder, not {}", kind);
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("{}", std::generic_category().message(errno));
  if (fs::is_regular_file(path)) require_size(fs::file_size(path));
  google::protobuf::io::IstreamInputStream stream(&file, kBlockBytes);
  if (message.ParseFromZeroCopyStream(&stream)) return;
  std::string start(32, '\0');
  file.clear();
  file.seekg(0).read(start.data(), std::ssize(start));
  refuse_as_unreadable(start, kind);
}

}  // namespace

Model load(const fs::path& path, const LoadOptions& options) try {
  ::onnx::ModelProto model;
  read_message(path, model, "an ONNX model");
  const detail::TensorReader reader(path);
  Model loaded = detail::import_model(model, reader, options);
  loaded.external_data = reader.files_read();
  return loaded;
} catch (const std::runtime_error& refusal) {
  throw graph::ModelError(path.string(), refusal.what());
}

Model parse(std::string_view bytes, const LoadOptions& options) try {
  require_size(bytes.size());
  ::onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    refuse_as_unreadable(bytes, "an ONNX model");
  return detail::import_model(model, detail::TensorReader(), options);
} catch (const std::runtime_error& refusal) {
  throw graph::ModelError("the model", refusal.what());
}

graph::Array load_tensor(const fs::path& path) try {
  ::onnx::TensorProto tensor;
  read_message(path, tensor, "an ONNX tensor");
  return detail::TensorReader(path).take(tensor);
} catch (const std::runtime_error& refusal) {
  throw graph::InputError(path.string(), refusal.what());
}

}  // namespace caper::onnx
