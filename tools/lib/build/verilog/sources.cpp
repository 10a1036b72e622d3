#include "tools/lib/build/verilog/sources.hpp"

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {
namespace {

struct Source {
  fs::path path;
  Outline outline;
};

using Providers = std::map<std::string, std::size_t, std::less<>>;

std::optional<fs::path> directory_with(const fs::path& name, const std::vector<fs::path>& path) {
  std::error_code ignored;
  for (const fs::path& directory : path) {
    if (fs::is_regular_file(directory / name, ignored)) return directory;
  }
  return std::nullopt;
}

class SourceResolver {
 public:
  SourceResolver(const RtlDesign& design, const std::vector<fs::path>& libraries)
      : top_(design.top) {
    result_.include_path = design.include_directories;
    for (const fs::path& directory : design.include_directories) search_in(directory);
    for (const fs::path& file : design.files) search_in(file.parent_path());
    result_.folders = search_path_;
    for (const fs::path& directory : libraries) search_in(directory);
    search_in(".");
    for (const fs::path& file : design.files) add(file);
    // As in -G request_t=my_pkg::request_t.
    for (const std::string& parameter : design.parameters) {
      Outline value;
      add_outline(value, parameter);
      for (Source& source : sources_) {
        if (source.outline.packages.empty() && !source.outline.modules.empty())
          source.outline.packages_used.insert(value.packages_used.begin(),
                                              value.packages_used.end());
      }
    }
    // By index, because what is found is appended and has needs of its own.
    for (std::size_t i = 0; i < sources_.size(); ++i) add_missing(i);  // NOLINT(*-loop-convert)
  }

  Sources in_order() {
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
          result_.files.push_back(sources_[index].path);
          stack.pop_back();
        } else {
          const std::size_t need = needs.back();
          needs.pop_back();
          visit(need);
        }
      }
    }
    find_spare_files();
    return result_;
  }

 private:
  /// Without a chosen top, those are the test benches, which have no ports.
  void find_spare_files() {
    std::set<std::size_t> used;
    std::vector<std::size_t> open;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      const Outline& outline = sources_[index].outline;
      const auto may_be_top = [&](const ModuleOutline& module) {
        return module.is_interface || (top_.empty() ? !module.header.empty() : module.name == top_);
      };
      if (outline.modules.empty() || !outline.packages.empty() ||
          std::ranges::any_of(outline.modules, may_be_top))
        open.push_back(index);
    }
    while (!open.empty()) {
      const std::size_t index = open.back();
      open.pop_back();
      if (!used.insert(index).second) continue;
      for (const std::size_t need : needs_last_first(index)) open.push_back(need);
      for (const ModuleOutline& module : sources_[index].outline.modules) {
        for (const std::string& name : module.instantiates) {
          if (modules_.contains(name)) open.push_back(modules_.at(name));
        }
      }
    }
    for (std::size_t index = 0; index < sources_.size() && !used.empty(); ++index) {
      if (!used.contains(index)) result_.spare.push_back(sources_[index].path);
    }
  }

  void search_in(const fs::path& directory) {
    const fs::path named = directory.empty() ? "." : directory;
    if (searched_.insert(fs::weakly_canonical(named)).second) search_path_.push_back(named);
  }

  /// In Verilator's order first, so that two folders can each have a header of the same name.
  std::optional<fs::path> find_included(const std::string& name, const fs::path& includer) {
    std::vector<fs::path> usual = result_.include_path;
    usual.insert(usual.end(), {".", includer.parent_path()});
    if (const auto directory = directory_with(name, usual)) return *directory / name;
    const auto directory = directory_with(name, search_path_);
    if (!directory) return std::nullopt;
    result_.include_path.push_back(*directory);
    return *directory / name;
  }

  Outline outline_with_includes(const fs::path& file) {
    Outline outline;
    std::set<fs::path> seen;
    for (std::deque<fs::path> unread{file}; !unread.empty(); unread.pop_front()) {
      add_outline(outline, read_text(unread.front()));
      for (const std::string& name : std::exchange(outline.includes, {})) {
        const std::optional<fs::path> included = find_included(name, unread.front());
        if (!included || !seen.insert(fs::canonical(*included)).second) continue;
        result_.included.emplace(*included, name);
        unread.push_back(*included);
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
      for (const std::string& file : {name + ".sv", name + ".v"}) {
        if (const auto directory = directory_with(file, search_path_))
          return add(*directory / file);
      }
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

  std::string top_;
  Sources result_;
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

Sources resolve_sources(const RtlDesign& design, const std::vector<fs::path>& libraries) {
  return SourceResolver(design, libraries).in_order();
}

}  // namespace caper::tool::build
