#include "tools/lib/build/cpp/cpp_module.hpp"

#include <fmt/format.h>

#include <set>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "psl_model/interface/module.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/build/cpp/coroutine_check.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilator/generated_code.hpp"

namespace caper::tool::build {
namespace {

/// So that the compiler can't take it for a flag, or for a file of flags.
std::string as_operand(const fs::path& file) {
  const std::string name = file.string();
  return name.starts_with('-') || name.starts_with('@') ? "./" + name : name;
}

class CppBuild {
 public:
  CppBuild(const CppDesign& design, Verbosity verbosity) : design_(design), verbosity_(verbosity) {
    append(common_, {"-std=c++20", "-O2", "-g", "-fPIC", "-fvisibility=hidden",
                     "-fvisibility-inlines-hidden", "-Wall", "-Werror=unused-result"});
    for (const fs::path& directory : design.include_directories)
      preprocessing_.push_back("-I" + as_operand(directory));
    for (const std::string& define : design.defines) preprocessing_.push_back("-D" + define);
    preprocessing_.push_back("-I" + include_directory().string());
    // Without the objects and libraries among the user's flags, which only the link takes.
    for (const std::string& flag : design.flags) {
      const fs::path extension = fs::path(flag).extension();
      if (flag.starts_with('-') || (extension != ".o" && extension != ".a" && extension != ".so"))
        own_flags_.push_back(flag);
    }
    std::set<fs::path> seen;
    for (const fs::path& file : design.files) {
      if (seen.insert(fs::canonical(file)).second) sources_.push_back(source_arguments(file));
    }
  }

  fs::path run() {
    // The compiler is given the very text that was hashed, so a file may be saved meanwhile.
    const std::string tools = tools_identity();
    std::string parts = tools;
    Arguments texts;
    bool embeds_files = false;
    for (const Arguments& source : sources_) {
      const ProcessResult outcome = directory_.run(command_with(preprocessing_, source));
      if (!outcome.ok) check(outcome, "could not compile the AFU");
      parts += content_hash(texts.emplace_back(outcome.output));
      embeds_files |= outcome.output.find(".incbin") != std::string::npos;
      warnings_ += outcome.errors;
    }
    const std::string key = content_hash(parts);
    if (const auto objects = look_up_key(key)) return link(*objects);
    prune_cache();
    const std::vector<fs::path> objects = compile(texts);
    identity_ = compiler_identity(compiler(), directory_);
    if (!embeds_files && tools_identity() == tools) store_key(key, objects);
    return link(objects);
  }

 private:
  /// A compiler reads no UTF-16, so such a file is compiled from a copy.
  static Arguments source_arguments(const fs::path& file) {
    const std::string bytes = read_file(file);
    const std::string text = to_text(file, bytes);
    if (bytes.ends_with(text)) return {"-x", "c++", as_operand(file)};
    const std::string clean = fmt::format("#line 1 {}\n{}", as_literal(file.string()), text);
    const fs::path copy = store_artifact(clean, ".cpp");
    return {"-iquote", fs::absolute(file).parent_path().string(), copy.string()};
  }

  [[nodiscard]] Arguments command_with(const Arguments& action, const Arguments& source) const {
    Arguments command = common_;
    for (const Arguments& part : {action, own_flags_, source}) append(command, part);
    return command;
  }

  [[nodiscard]] std::string tools_identity() const {
    return fmt::format("{} {}\n{}", identity_, named_files_identity(own_flags_),
                       fmt::join(command_with({}, {}), "\n"));
  }

  void check(const ProcessResult& outcome, std::string_view failure) const {
    if (outcome.ok && verbosity_ == Verbosity::Verbose) {
      fmt::print(stderr, "{}", outcome.errors);
    } else {
      show_excerpt(outcome.errors);
    }
    if (!outcome.ok) refuse("{} {}", common_.front(), failure);
  }

  [[nodiscard]] std::vector<fs::path> compile(const Arguments& texts) const {
    const CoroutineCheck coroutines(compiler(), identity_, directory_);
    Arguments stems;
    std::vector<Arguments> commands;
    for (const std::string& text : texts) {
      coroutines.check_source(text);
      const std::string& stem =
          stems.emplace_back(directory_.path() / std::to_string(stems.size()));
      write_file(stem + ".ii", text);
      commands.push_back(
          command_with(coroutines.dump_flags(stem), {"-c", "-o", stem + ".o", stem + ".ii"}));
    }
    if (verbosity_ != Verbosity::Quiet) say("compiling");
    ProcessResult outcome =
        run_processes(commands, [](std::size_t /*index*/) {}, directory_.spawn_options());
    outcome.errors.insert(0, warnings_);
    check(outcome, "could not compile the AFU");
    std::vector<fs::path> objects;
    for (const std::string& stem : stems) {
      coroutines.check_dumps(stem);
      objects.push_back(store_artifact(read_file(stem + ".o"), ".o"));
    }
    return objects;
  }

  [[nodiscard]] fs::path link(const std::vector<fs::path>& objects) const {
    const auto exports_entry = [](const fs::path& object) {
      return read_file(object).find(psl::kModuleEntry) != std::string::npos;
    };
    if (std::ranges::none_of(objects, exports_entry)) {
      refuse("no file names the AFU: end one with CAPER_EXPORT_AFU(YourClass);");
    }
    LinkRequest link{
        identity_,
        {objects.begin(), objects.end()},
        design_.flags,
        [this](const ProcessResult& linked) {
          check(linked, linked.errors.find(psl::kModuleEntry) != std::string::npos &&
                                linked.errors.find("multiple") != std::string::npos
                            ? "could not link the AFU: a module has just one CAPER_EXPORT_AFU"
                            : "could not link the AFU; libraries go at the end, as in `-- -lz`");
        }};
    link.inputs.push_back(store_artifact(read_file(library_directory() / "libcaper_afu.a"), ".a"));
    // Clang leaves a sanitizer's functions to the program.
    const auto sanitizes = [](const std::string& flag) { return flag.starts_with("-fsanitize"); };
    if (std::ranges::none_of(design_.flags, sanitizes)) link.inputs.emplace_back("-Wl,-z,defs");
    return link_module(link, directory_);
  }

  const CppDesign& design_;
  Verbosity verbosity_;
  BuildDirectory directory_;
  std::string identity_ = compiler_identity(compiler(), directory_);
  Arguments common_ = compiler();
  Arguments preprocessing_{"-E", "-DCAPER_COROUTINES_ARE_CHECKED"};
  Arguments own_flags_;
  std::vector<Arguments> sources_;
  std::string warnings_;  ///< The preprocessor's.
};

}  // namespace

fs::path build_cpp_module(const CppDesign& design, Verbosity verbosity) {
  return CppBuild(design, verbosity).run();
}

}  // namespace caper::tool::build
