#include "tools/lib/build/design.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/choices_file.hpp"
#include "tools/lib/build/axi/kernel_files.hpp"
#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/build/file_list.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {
namespace {

constexpr std::size_t kMaxListDepth = 16;

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// An error that already says where in which list it arose.
struct LocatedError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class ArgumentReader {
 public:
  explicit ArgumentReader(RtlDesign& design) : design_(design) {}

  void read_list(const fs::path& list, bool relative_to_list) {
    const std::string text = read_text(list);
    const fs::path identity = fs::canonical(list);
    if (std::ranges::find(open_lists_, identity) != open_lists_.end()) {
      refuse("the file list {} includes itself", list.string());
    }
    if (open_lists_.size() == kMaxListDepth) {
      refuse("file lists nest deeper than the limit of {}", kMaxListDepth);
    }
    // A second reading would add nothing, and lists that each name the next twice would multiply.
    if (!read_lists_.insert(identity).second) return;
    design_.lists.push_back(identity);
    open_lists_.push_back(identity);
    read(split_list(text, list.string()), {list, relative_to_list});
    open_lists_.pop_back();
  }

  struct Origin {
    fs::path list;
    bool relative_to_list = false;
  };

  void read(const std::vector<ListWord>& words, const Origin& origin) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      const unsigned line = words[i].line;
      try {
        read_one(words, i, origin);
      } catch (const LocatedError&) {
        throw;
      } catch (const std::runtime_error& error) {
        if (origin.list.empty()) throw;
        throw LocatedError(fmt::format("{}:{}: {}", origin.list.string(), line, error.what()));
      }
    }
  }

 private:
  /// Simulators differ on what a relative path counts from, so the other base is tried too.
  static fs::path locate(const std::string& written, const Origin& origin) {
    std::string forward = written;
    std::ranges::replace(forward, '\\', '/');
    for (const std::string& name : {written, forward}) {
      fs::path beside = origin.list.parent_path() / name;
      if (origin.relative_to_list && is_there(beside)) return beside;
      if (is_there(name)) return name;
      if (is_there(beside)) return beside;
    }
    return written;
  }

  static Arguments split_at_pluses(const std::string& word) {
    Arguments parts;
    std::istringstream stream(word.substr(word.find('+', 1) + 1));
    for (std::string part; std::getline(stream, part, '+');) {
      if (!part.empty()) parts.push_back(part);
    }
    return parts;
  }

  void read_one(const std::vector<ListWord>& words, std::size_t& i, const Origin& origin) {
    const std::string& word = words[i].text;
    const auto value = [&]() -> const std::string& {
      if (++i == words.size()) refuse("{} needs a value after it", word);
      return words[i].text;
    };
    if (word == "-f" || word == "-F") {
      read_list(locate(value(), origin), word == "-F");
    } else if (word == "-v") {
      add_file(design_, locate(value(), origin));
    } else if (is_one_of(word, {"-y", "-I", "-incdir"})) {
      add_include_directory(design_, locate(value(), origin));
    } else if (word.starts_with("-I")) {
      add_include_directory(design_, locate(word.substr(2), origin));
    } else if (word.starts_with("+incdir+")) {
      for (const std::string& directory : split_at_pluses(word)) {
        add_include_directory(design_, locate(directory, origin));
      }
    } else if (word.starts_with("-D")) {
      add_define(design_, word == "-D" ? value() : word.substr(2));
    } else if (word.starts_with("-G")) {
      add_parameter(design_, word == "-G" ? value() : word.substr(2));
    } else if (word.starts_with("--work=")) {
      library_ = word.substr(word.find('=') + 1);
    } else if (word.starts_with("+define+")) {
      for (const std::string& define : split_at_pluses(word)) add_define(design_, define);
    } else if (is_one_of(word, {"--top-module", "-top-module", "--top", "-top"})) {
      const std::string& top = value();
      if (design_.top.empty()) design_.top = top;
    } else if (is_one_of(word, {"-CFLAGS", "--CFLAGS", "-LDFLAGS", "--LDFLAGS"})) {
      add_compiler_flags(word, value());
    } else if (word.starts_with('-') || word.starts_with('+')) {
      add_flag(word);
      if (word.starts_with('-') && i + 1 < words.size() && looks_like_value(words[i + 1].text)) {
        design_.verilator_flags.push_back(value());
      }
    } else {
      const fs::path file = locate(word, origin);
      add_file(design_, file);
      if (!library_.empty()) design_.libraries[fs::weakly_canonical(file)] = library_;
    }
  }

  static bool looks_like_value(const std::string& word) {
    return !word.starts_with('-') && !word.starts_with('+') && !is_rtl_file(word);
  }

  /// One word at a time, with paths made absolute: `caper run --wave` may build from elsewhere.
  void add_compiler_flags(const std::string& flag, const std::string& value) {
    for (std::string word : is_there(value) ? Arguments{value} : split_at_spaces(value)) {
      const std::size_t prefix = word.starts_with("-L") || word.starts_with("-I") ? 2 : 0;
      const std::string path = word.substr(prefix);
      if (is_there(path)) word = word.substr(0, prefix) + fs::absolute(path).string();
      append(design_.verilator_flags, {flag, word});
    }
  }

  void add_flag(const std::string& flag) {
    const std::string name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
    if (is_one_of(name, {"trace", "trace-fst", "trace-vcd"})) {
      refuse("{} isn't needed: `caper run --wave` records any module", flag);
    }
    if (is_one_of(name, {"timing", "exe", "build", "binary", "main", "sc", "prefix", "Mdir",
                         "lint-only", "E", "hierarchical", "lib-create"})) {
      refuse("Verilator's {} can't be used: Caper compiles and clocks the AFU itself", flag);
    }
    design_.verilator_flags.push_back(flag);
  }

  RtlDesign& design_;
  std::string library_;  ///< Of the VHDL files that follow.
  std::vector<fs::path> open_lists_;
  std::set<fs::path> read_lists_;
};

}  // namespace

bool is_rtl_file(const fs::path& path) {
  return is_one_of(extension_of(path), {".v", ".sv", ".vh", ".svh", ".vlt"}) || is_vhdl_file(path);
}

bool is_vhdl_file(const fs::path& path) { return is_one_of(extension_of(path), {".vhd", ".vhdl"}); }

bool is_cpp_file(const fs::path& path) {
  return is_one_of(extension_of(path), {".cpp", ".cc", ".cxx", ".c++"});
}

bool is_c_or_header(const fs::path& path) {
  return is_one_of(extension_of(path), {".c", ".h", ".hpp"});
}

bool is_file_list(const fs::path& path) {
  return is_one_of(extension_of(path), {".f", ".vc", ".flist"});
}

void add_file(RtlDesign& design, const fs::path& file) {
  const std::string extension = extension_of(file);
  if (is_cpp_file(file) || is_c_or_header(file)) {
    refuse(
        "{} is not Verilog: an AFU is all RTL or all .cpp files; to link DPI code, end the command "
        "with `-- -LDFLAGS FILE.o`",
        file.string());
  }
  if (!is_there(file)) refuse("no such file: {}", file.string());
  if (extension == ".toml") return add_choices_file(design, file);
  if (extension != ".xml") return design.files.push_back(file);
  if (!design.kernel_file.empty() && !fs::equivalent(design.kernel_file, file))
    refuse("{} and {} can't both describe the kernel", design.kernel_file.string(), file.string());
  design.kernel_file = file;
}

void add_include_directory(RtlDesign& design, const fs::path& directory) {
  std::error_code ignored;
  if (!fs::is_directory(directory, ignored)) refuse("no such directory: {}", directory.string());
  design.include_directories.push_back(directory);
}

void add_define(RtlDesign& design, const std::string& define) {
  const std::string name = define.substr(0, define.find('='));
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  if (name.empty() || !std::ranges::all_of(name, in_name)) {
    refuse("'{}' is not a macro definition: write NAME or NAME=VALUE", define);
  }
  design.defines.push_back(define);
}

void add_parameter(RtlDesign& design, const std::string& parameter) {
  const std::size_t equals = parameter.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == parameter.size())
    refuse("'{}' sets no parameter: write NAME=VALUE", parameter);
  std::erase_if(design.parameters, [&](const std::string& earlier) {
    return earlier.starts_with(parameter.substr(0, equals + 1));
  });
  design.parameters.push_back(parameter);
}

void add_choices_file(RtlDesign& design, const fs::path& file) {
  const ChoicesFile read = read_choices_file(file);
  if (!design.choices_file.empty() && !fs::equivalent(design.choices_file, file))
    refuse("give one TOML file, not {} and {}", design.choices_file.string(), file.string());
  design.choices_file = file;
  design.choices = read.choices;
  if (design.top.empty()) design.top = read.top;
  for (const std::string& parameter : read.parameters) add_parameter(design, parameter);
}

Choices complete_choices(const RtlDesign& design, const std::vector<fs::path>& files) {
  Choices choices = design.choices;
  choices.kernel.fill_from(design.kernel_file.empty() ? read_hls_comments(files)
                                                      : read_kernel_xml(design.kernel_file));
  return choices;
}

void add_simulator_arguments(RtlDesign& design, const Arguments& arguments) {
  std::vector<ListWord> words;
  for (const std::string& argument : arguments) words.push_back({argument, 0});
  ArgumentReader(design).read(words, {});
}

void add_file_list(RtlDesign& design, const fs::path& list) {
  ArgumentReader(design).read_list(list, false);
}

}  // namespace caper::tool::build
