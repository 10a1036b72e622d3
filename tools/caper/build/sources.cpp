#include "build/sources.hpp"

#include <deque>
#include <map>
#include <optional>

#include "build/outline.hpp"

namespace caper::tool {
namespace {

struct Source {
  fs::path path;
  Outline outline;
};

using Providers = std::map<std::string, std::size_t, std::less<>>;

class Gatherer {
 public:
  Gatherer(const Design& design, const std::vector<fs::path>& libraries) {
    for (const fs::path& directory : design.include_directories) search_in(directory);
    for (const fs::path& file : design.files) search_in(file.parent_path());
    for (const fs::path& directory : libraries) search_in(directory);
    for (const fs::path& file : design.files) add(file);
    // By index, because what is found is appended and has needs of its own.
    for (std::size_t i = 0; i < sources_.size(); ++i) add_missing(i);  // NOLINT(*-loop-convert)
  }

  Sources in_order() {
    Sources result{.files = {}, .search_path = search_path_};
    std::vector<bool> reached(sources_.size());
    std::vector<std::pair<std::size_t, std::vector<std::size_t>>> stack;
    const auto visit = [&](std::size_t index) {
      if (!reached[index]) stack.emplace_back(index, needs_last_first(index));
      reached[index] = true;
    };
    for (std::size_t root = 0; root < sources_.size(); ++root) {
      for (visit(root); !stack.empty();) {
        auto& [index, needs] = stack.back();
        if (needs.empty()) {
          result.files.push_back(sources_[index].path);
          stack.pop_back();
        } else {
          const std::size_t need = needs.back();
          needs.pop_back();
          visit(need);
        }
      }
    }
    return result;
  }

 private:
  void search_in(const fs::path& directory) {
    const fs::path named = directory.empty() ? "." : directory;
    if (searched_.insert(fs::weakly_canonical(named)).second) search_path_.push_back(named);
  }

  [[nodiscard]] std::optional<fs::path> search(const fs::path& name) const {
    std::error_code ignored;
    for (const fs::path& directory : search_path_) {
      if (fs::is_regular_file(directory / name, ignored)) return directory / name;
    }
    return std::nullopt;
  }

  [[nodiscard]] Outline outline_with_includes(const fs::path& file) const {
    Outline outline;
    add_outline(outline, read_text(file));
    std::set<fs::path> seen;
    for (std::size_t i = 0; i < outline.includes.size(); ++i) {
      const std::optional<fs::path> included = search(outline.includes[i]);
      if (included && seen.insert(fs::canonical(*included)).second) {
        add_outline(outline, read_text(*included));
      }
    }
    return outline;
  }

  void add(const fs::path& file) {
    if (!added_.insert(fs::weakly_canonical(file)).second) return;
    const std::size_t index = sources_.size();
    const Outline& outline = sources_.emplace_back(file, outline_with_includes(file)).outline;
    for (const ModuleOutline& module : outline.modules) modules_.emplace(module.name, index);
    for (const std::string& package : outline.packages) packages_.emplace(package, index);
    for (const std::string& macro : outline.macros) macros_.emplace(macro, index);
  }

  void add_missing(std::size_t index) {
    const auto look_for = [this](const std::string& name) {
      if (modules_.contains(name) || packages_.contains(name) || !tried_.insert(name).second)
        return;
      std::optional<fs::path> file = search(name + ".sv");
      if (!file) file = search(name + ".v");
      if (file) add(*file);
    };
    const Outline& outline = sources_[index].outline;
    for (const std::string& package : outline.packages_used) look_for(package);
    for (const ModuleOutline& module : outline.modules) {
      for (const std::string& name : module.instantiates) look_for(name);
    }
  }

  [[nodiscard]] std::vector<std::size_t> needs_last_first(std::size_t index) const {
    std::set<std::size_t> needs;
    const Outline& outline = sources_[index].outline;
    const auto need = [&](const Providers& providers, const Names& names, const Names& own,
                          std::size_t before) {
      for (const std::string& name : names) {
        const auto provider = providers.find(name);
        if (provider != providers.end() && provider->second < before && !own.contains(name)) {
          needs.insert(provider->second);
        }
      }
    };
    need(packages_, outline.packages_used, outline.packages, sources_.size());
    need(macros_, outline.macros_used, outline.macros, sources_.size());
    // An `ifdef gives the same answer as in the order given.
    need(macros_, outline.macros_tested, {}, index);
    return {needs.rbegin(), needs.rend()};
  }

  std::vector<fs::path> search_path_;
  std::set<fs::path> searched_;
  std::set<fs::path> added_;
  std::deque<Source> sources_;  // A deque keeps references valid as it grows.
  Providers modules_;
  Providers packages_;
  Providers macros_;
  Names tried_;
};

}  // namespace

Sources gather_sources(const Design& design, const std::vector<fs::path>& libraries) {
  return Gatherer(design, libraries).in_order();
}

}  // namespace caper::tool
