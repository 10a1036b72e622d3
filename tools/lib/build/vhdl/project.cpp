#include "tools/lib/build/vhdl/project.hpp"

#include <algorithm>

#include "host/base/refusal.hpp"

namespace caper::tool::build::vhdl {

Project::Project(std::vector<SourceFile> files) : files_(std::move(files)) {
  for (const SourceFile& file : files_) units_.push_back(find_units(file.text));
  for (std::size_t file = 0; file < files_.size(); ++file) {
    for (const Unit& unit : units_[file]) {
      places_.emplace(unit.name, Place{file, &unit});
      libraries_.insert(unit.libraries.begin(), unit.libraries.end());
    }
  }
  for (const char* standard : {"ieee", "std", "work"}) libraries_.erase(standard);
}

std::vector<std::string> Project::outermost_entities() const {
  std::set<std::string> entities;
  for (const auto& [name, place] : places_) {
    if (!place.unit->ports.empty()) entities.insert(name);
  }
  std::set<std::string> outermost = entities;
  for (const auto& [name, place] : places_) {
    if (!entities.contains(name)) continue;
    for (const auto& [library, inner] : place.unit->references) {
      if (inner != name && (library.empty() || library == "work" || libraries_.contains(library)))
        outermost.erase(inner);
    }
  }
  return {outermost.begin(), outermost.end()};
}

/// With its architectures or its body. A file that was put in that library outweighs the others.
std::vector<Project::Place> Project::find(const std::string& name,
                                          const std::string& library) const {
  std::vector<Place> found;
  for (auto [entry, end] = places_.equal_range(name); entry != end; ++entry)
    found.push_back(entry->second);
  const auto is_in_library = [&](const Place& place) {
    return files_[place.file].library == library;
  };
  if (std::ranges::any_of(found, is_in_library)) std::erase_if(found, std::not_fn(is_in_library));
  const Place* primary = nullptr;
  for (const Place& place : found) {
    if (!place.unit->is_primary()) continue;
    if (primary != nullptr && primary->file != place.file) {
      refuse(
          "both {} and {} define {}; leave one out, or name their libraries with `-- "
          "--work=LIBRARY FILES...`",
          files_[primary->file].name, files_[place.file].name, name);
    }
    primary = &place;
  }
  return found;
}

std::vector<Project::Need> Project::needs_of(std::size_t file) const {
  std::vector<Need> needs;
  const auto add = [&](const std::string& name, const std::string& library) {
    for (const Place& place : find(name, library.empty() ? files_[file].library : library))
      needs.push_back({file, place.file, library});
  };
  for (const Unit& unit : units_[file]) {
    add(unit.name, "");
    for (const auto& [library, name] : unit.references) {
      if (library.empty() || library == "work") add(name, "");
      if (libraries_.contains(library)) add(name, library);
    }
  }
  return needs;
}

/// Files that reach each other through `work` share a library, so one name for it serves them all.
std::vector<std::string> Project::libraries_for(std::span<const Need> needs) const {
  std::vector<std::string> libraries;
  libraries.reserve(files_.size());
  for (const SourceFile& file : files_) libraries.push_back(file.library);
  for (const Need& need : needs) {
    if (libraries[need.to].empty()) libraries[need.to] = need.library;
  }
  for (bool spreads = true; std::exchange(spreads, false);) {
    for (const Need& need : needs) {
      std::string& from = libraries[need.from];
      std::string& to = libraries[need.to];
      if (!need.library.empty() || from.empty() == to.empty()) continue;
      from = to = std::max(from, to);
      spreads = true;
    }
  }
  std::ranges::replace(libraries, std::string(), std::string("work"));
  return libraries;
}

Hierarchy Project::hierarchy_of(const std::string& top) const {
  const std::vector<Place> places = find(top, "");
  const auto entity = std::ranges::find(places, Unit::Kind::Entity,
                                        [](const Place& place) { return place.unit->kind; });
  if (entity == places.end()) refuse("the files hold no entity named '{}'", top);
  Hierarchy hierarchy{*entity->unit, "", {}};
  for (const Place& place : places) {
    hierarchy.top.clocks.insert(place.unit->clocks.begin(), place.unit->clocks.end());
    hierarchy.top.tests.insert(place.unit->tests.begin(), place.unit->tests.end());
  }

  std::set<std::size_t> needed{entity->file};
  std::vector<Need> needs = needs_of(entity->file);
  for (std::size_t i = 0; i < needs.size(); ++i) {  // NOLINT(*-loop-convert): it grows.
    if (needed.insert(needs[i].to).second)
      std::ranges::move(needs_of(needs[i].to), std::back_inserter(needs));
  }
  const std::vector<std::string> libraries = libraries_for(needs);
  hierarchy.library = libraries[entity->file];
  for (const std::size_t file : needed)
    hierarchy.files.push_back({libraries[file], files_[file].name, files_[file].text});
  std::ranges::stable_sort(hierarchy.files, {}, &SourceFile::library);
  return hierarchy;
}

}  // namespace caper::tool::build::vhdl
