#include "afu/rtl/verilator/coverage.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>
#include <verilated_cov.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "afu/rtl/verilator/streams.hpp"

namespace caper::rtl {
namespace {

constexpr const char* kHeading = "# SystemC::Coverage-3\n";

class FileDescriptor {
 public:
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() { ::close(number_); }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// From lines of the form `C 'point' count`.
void add_counts(const std::string& text, std::map<std::string, std::uint64_t>& counts) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t space = line.rfind(' ');
    if (line.starts_with("C '"))
      counts[line.substr(0, space)] += std::strtoull(&line[space], nullptr, 10);
  }
}

/// Verilator writes only to a named file, and doesn't look whether the disk took it.
std::string own_counts(VerilatedContext& context) {
  const FileDescriptor memory(::memfd_create("coverage", MFD_CLOEXEC));
  const std::string path = "/proc/thread-self/fd/" + std::to_string(memory.get());
  context.coveragep()->write(path.c_str());
  return read_whole(path).value_or("");
}

}  // namespace

std::string coverage_path(VerilatedContext& context) {
  constexpr std::string_view kPlusarg = "verilator+coverage+file+";
  const std::string given = context.commandArgsPlusMatch(std::string(kPlusarg).c_str());
  return std::filesystem::weakly_canonical(std::filesystem::absolute(
      given.empty() ? "coverage.dat" : given.substr(kPlusarg.size() + 1)));
}

void write_coverage(VerilatedContext& context, const std::string& path,
                    std::atomic<std::uint32_t>& writes) {
  // Against the run's other cards and processes.
  const FileDescriptor folder(
      ::open(std::filesystem::path(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(folder.get(), LOCK_EX);
  const bool is_special = std::filesystem::is_other(path);
  const std::string earlier = is_special ? "" : read_whole(path).value_or("");
  if (is_special || !(earlier.empty() || earlier.starts_with(kHeading))) {
    throw std::runtime_error("writing the coverage would replace " + path +
                             ", which holds something else");
  }
  std::map<std::string, std::uint64_t> counts;
  if (writes++ != 0) add_counts(earlier, counts);
  add_counts(own_counts(context), counts);

  const std::string partial = path + ".partial";
  std::ofstream file(partial);
  file << kHeading;
  for (const auto& [point, count] : counts) file << point << ' ' << std::to_string(count) << '\n';
  file.close();
  if (file && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const std::string reason = std::strerror(errno);
  ::unlink(partial.c_str());
  throw std::runtime_error("can't write " + path + ": " + reason);
}

}  // namespace caper::rtl
