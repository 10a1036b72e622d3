#include "runtime/run_block.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>
#include <filesystem>
#include <list>

#include "runtime/error.hpp"

namespace caper::runtime {

RunBlock& map_run_block(const std::string& path) {
  namespace ipc = boost::interprocess;
  static auto& regions = *new std::list<ipc::mapped_region>;
  try {
    regions.emplace_back(ipc::file_mapping(path.c_str(), ipc::read_write), ipc::read_write);
  } catch (const ipc::interprocess_exception& error) {
    throw Error(ENODEV, "can't reach the `caper run` that started this program (" + path + ": " +
                            error.what() + ")");
  }
  auto& block = *static_cast<RunBlock*>(regions.back().get_address());
  if (regions.back().get_size() != sizeof block || block.version.str() != CAPER_VERSION) {
    regions.pop_back();
    throw Error(ENODEV, "this program's library is from another version of Caper than `caper run`");
  }
  return block;
}

watch::Survey* survey_for(RunBlock& run, CardRecord& record) {
  if (record.survey == 0 && run.wants_details) record.survey = ++run.surveys_taken;
  return record.survey - 1 < run.surveys.size() ? &run.surveys[record.survey - 1] : nullptr;
}

std::string wave_file(const std::string& path, std::uint32_t earlier) {
  if (earlier == 0) return path;
  std::filesystem::path file(path);
  return file.replace_extension(std::to_string(earlier + 1) + file.extension().string());
}

}  // namespace caper::runtime
