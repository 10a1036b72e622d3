#include "new/project.hpp"

#include <algorithm>
#include <map>

#include "system/refusal.hpp"

namespace caper::tool {
namespace {

constexpr std::size_t kLongestProjectName = 64;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string project_name(const fs::path& directory) {
  const fs::path whole = fs::absolute(directory).lexically_normal();
  std::string name = (whole.has_filename() ? whole : whole.parent_path()).filename();
  const auto in_name = [](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kLongestProjectName || !is_letter(name[0]) ||
      !std::ranges::all_of(name, in_name)) {
    refuse(
        "'{}' can't name a project: start with a letter, and use up to {} letters, digits, - and _",
        name, kLongestProjectName);
  }
  return name;
}

std::string filled_in(std::string text, std::string_view placeholder, const std::string& value) {
  for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;) {
    text.replace(at, placeholder.size(), value);
  }
  return text;
}

/// As a shell would take it back.
std::string for_shell(const std::string& word) {
  const auto plain = [](char c) {
    return is_letter(c) || std::string_view("0123456789_-./").find(c) != std::string::npos;
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

}  // namespace

void new_project(const ProjectOptions& options) {
  const fs::path& directory = options.directory;
  const std::string name = project_name(directory);
  const std::string source = options.rtl ? "afu.sv" : "afu.cpp";
  std::map<fs::path, std::string> files;
  for (const char* kind : {"common", options.rtl ? "rtl" : "cpp"}) {
    for (const fs::path& file : fs::directory_iterator(template_directory() / kind)) {
      files[directory / file.filename()] =
          filled_in(filled_in(read_file(file), "@NAME@", name), "@AFU_SOURCE@", source);
    }
  }
  for (const auto& [file, text] : files) {
    if (fs::exists(fs::symlink_status(file)))
      refuse("{} is there already; nothing was written", file.string());
  }
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) refuse("can't make the folder {}: {}", directory.string(), error.message());
  for (const auto& [file, text] : files) write_file(file, text);
  fmt::print(
      "The AFU is {}. To build, run and test it:\n\n"
      "  cd {}\n  cmake -B build && cmake --build build\n  build/host\n  ctest --test-dir build\n",
      (directory / source).string(), for_shell(directory));
}

}  // namespace caper::tool
