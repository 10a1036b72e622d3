#include "build/cpp_module.hpp"

#include <fmt/format.h>

#include <set>

#include "build/cache.hpp"
#include "build/compiler.hpp"
#include "build/conditional_awaits.hpp"
#include "build/diagnostics.hpp"
#include "psl/module.hpp"
#include "runtime/error.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

/// So that the compiler can't take it for a flag, or for a file of flags.
std::string as_operand(const fs::path& file) {
  const std::string name = file.string();
  return name.starts_with('-') || name.starts_with('@') ? "./" + name : name;
}

std::string as_literal(const std::string& text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    literal += letter < ' ' || letter == '"' || letter == '\\'
                   ? fmt::format("\\{:03o}", letter)
                   : std::string(1, static_cast<char>(letter));
  }
  return literal + '"';
}

class CppBuild {
 public:
  CppBuild(const CppDesign& design, Verbosity verbosity) : design_(design), verbosity_(verbosity) {
    append(common_, {"-std=c++20", "-O2", "-g", "-fPIC", "-fvisibility=hidden",
                     "-fvisibility-inlines-hidden", "-Wall", "-Werror=unused-result"});
    for (const fs::path& directory : design.include_directories)
      common_.push_back("-I" + as_operand(directory));
    for (const std::string& define : design.defines) common_.push_back("-D" + define);
    common_.push_back("-I" + include_directory().string());
    std::set<fs::path> seen;
    for (const fs::path& file : design.files) {
      if (seen.insert(fs::canonical(file)).second) sources_.push_back(source_arguments(file));
    }
  }

  fs::path run() {
    fs::path kept = cache_directory("modules") / (fingerprint() + ".afu");
    if (fs::exists(kept)) {
      touch(kept);
      return kept;
    }
    prune_cache();
    if (verbosity_ != Verbosity::Quiet) runtime::say("compiling");
    fs::rename(link(compile()), kept);
    return kept;
  }

 private:
  /// A compiler reads no UTF-16, so such a file is compiled from a copy.
  static Arguments source_arguments(const fs::path& file) {
    const std::string bytes = read_file(file);
    const std::string text = to_text(file, bytes);
    if (bytes.ends_with(text)) return {"-x", "c++", as_operand(file)};
    const std::string clean = fmt::format("#line 1 {}\n{}", as_literal(file.string()), text);
    const fs::path copy = cache_directory("modules") / (content_hash(clean) + ".cpp");
    replace_file(copy, clean);
    return {"-iquote", fs::absolute(file).parent_path().string(), copy.string()};
  }

  /// Without the objects and libraries among the user's flags, which only the link takes.
  [[nodiscard]] Arguments command_for(const Arguments& source, const Arguments& action) const {
    Arguments command = common_;
    for (const std::string& flag : design_.flags) {
      const fs::path extension = fs::path(flag).extension();
      if (flag.starts_with('-') || (extension != ".o" && extension != ".a" && extension != ".so"))
        command.push_back(flag);
    }
    append(command, action);
    append(command, source);
    return command;
  }

  void check(const Outcome& outcome, std::string_view failure) const {
    if (outcome.ok && verbosity_ == Verbosity::Verbose) {
      fmt::print(stderr, "{}", outcome.errors);
    } else {
      show_excerpt(outcome.errors);
    }
    if (!outcome.ok) refuse("{} {}", common_.front(), failure);
  }

  void check_awaits(std::string_view preprocessed) const {
    constexpr std::size_t kPlacesShown = 10;
    std::vector<std::string> places = conditional_awaits(preprocessed);
    if (places.empty() || !compiler_breaks_conditional_awaits()) return;
    places.resize(std::min(places.size(), kPlacesShown));
    refuse(
        "{}: {} may run a co_await after ?, && or || even when that branch is not taken; write an "
        "`if` instead, or use another compiler, as with CXX=clang++",
        fmt::join(places, ", "), common_.front());
  }

  [[nodiscard]] std::string fingerprint() const {
    std::string parts =
        fmt::format("{} {} {}\n{}", compiler_identity(), content_hash(read_file(kit_)),
                    fmt::join(common_, "\n"), fmt::join(design_.flags, "\n"));
    for (const std::string& flag : design_.flags) {
      std::error_code ignored;
      if (fs::is_regular_file(flag, ignored)) parts += content_hash(read_file(flag));
    }
    for (const Arguments& source : sources_) {
      const Outcome preprocessed = run_command(command_for(source, {"-E"}));
      if (!preprocessed.ok) check(preprocessed, "could not compile the AFU");
      check_awaits(preprocessed.output);
      parts += content_hash(preprocessed.output);
    }
    return content_hash(parts);
  }

  [[nodiscard]] Arguments compile() const {
    Arguments objects;
    std::vector<Arguments> commands;
    for (const Arguments& source : sources_) {
      objects.push_back(scratch_.path() / fmt::format("{}.o", objects.size()));
      commands.push_back(command_for(source, {"-c", "-o", objects.back()}));
    }
    check(run_commands(commands, [](std::size_t /*index*/) {}), "could not compile the AFU");
    return objects;
  }

  [[nodiscard]] fs::path link(const Arguments& objects) const {
    const auto exports_entry = [](const std::string& object) {
      return read_file(object).find(psl::kModuleEntry) != std::string::npos;
    };
    if (std::ranges::none_of(objects, exports_entry)) {
      refuse("no file names the AFU: end one with CAPER_EXPORT_AFU(YourClass);");
    }
    Arguments command = link_command(scratch_.path());
    // Clang leaves a sanitizer's functions to the program.
    const auto sanitizes = [](const std::string& flag) { return flag.starts_with("-fsanitize"); };
    if (std::ranges::none_of(design_.flags, sanitizes)) command.emplace_back("-Wl,-z,defs");
    append(command, objects);
    command.push_back(kit_.string());
    append(command, design_.flags);
    const Outcome linked = run_command(command);
    check(linked, linked.errors.find(psl::kModuleEntry) != std::string::npos &&
                          linked.errors.find("multiple") != std::string::npos
                      ? "could not link the AFU: a module has just one CAPER_EXPORT_AFU"
                      : "could not link the AFU; libraries go at the end, as in `-- -lz`");
    return scratch_.path() / kLinkedModule;
  }

  const CppDesign& design_;
  Verbosity verbosity_;
  ScratchDirectory scratch_;
  fs::path kit_ = library_directory() / "libcaper_afu.a";
  Arguments common_ = compiler();
  std::vector<Arguments> sources_;
};

}  // namespace

fs::path build_cpp_module(const CppDesign& design, Verbosity verbosity) {
  return CppBuild(design, verbosity).run();
}

}  // namespace caper::tool
