#include "tools/caper/onnx_files.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <set>

namespace caper::tool::cli {

// This program has no Protocol Buffers, so it looks for the bytes of the entries that name them.
Arguments external_data_of(const fs::path& model) try {
  namespace ipc = boost::interprocess;
  constexpr std::string_view kKey = "\x0a\x08location\x12";
  if (!fs::is_regular_file(model)) return {};
  const ipc::mapped_region region(ipc::file_mapping(model.c_str(), ipc::read_only), ipc::read_only);
  std::string_view rest(static_cast<const char*>(region.get_address()), region.get_size());
  std::set<std::string> files;
  for (std::size_t at = 0;
       (at = rest.find(kKey)) < rest.size() && at + kKey.size() + 2 <= rest.size();) {
    rest.remove_prefix(at + kKey.size());
    // The length of a path has one or two digits of 7 bits.
    const std::size_t low = static_cast<unsigned char>(rest[0]);
    const std::size_t high = static_cast<unsigned char>(rest[1]);
    files.insert(model.parent_path() /
                 (low < 128 ? rest.substr(1, low) : rest.substr(2, low - 128 + 128 * high)));
  }
  return {files.begin(), files.end()};
} catch (const boost::interprocess::interprocess_exception&) {
  return {};
}

Arguments files_of_cases(const fs::path& folder) {
  Arguments files;
  std::error_code refused_later;
  for (const auto& entry : fs::recursive_directory_iterator(folder, refused_later)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".onnx") append(files, external_data_of(file));
    if (file.extension() == ".onnx" || file.extension() == ".pb") files.push_back(file);
  }
  return files;
}

}  // namespace caper::tool::cli
