// Which of the given files a top entity needs, and in which libraries.
#pragma once

#include <map>
#include <span>

#include "tools/lib/build/vhdl/units.hpp"

namespace caper::tool::build::vhdl {

struct SourceFile {
  std::string library;  ///< Empty if its owner did not say.
  std::string name;
  std::string text;
};

/// An entity, with all that it needs. The files have their libraries.
struct Hierarchy {
  Unit top;
  std::string library;
  std::vector<SourceFile> files;
};

class Project {
 public:
  explicit Project(std::vector<SourceFile> files);

  /// The entities with ports that no other such entity instantiates.
  [[nodiscard]] std::vector<std::string> outermost_entities() const;

  /// Refuses a name that is no entity's, and a needed unit that two files define.
  [[nodiscard]] Hierarchy hierarchy_of(const std::string& top) const;

 private:
  struct Place {
    std::size_t file;
    const Unit* unit;
  };
  /// One file needs another, in the library that it names, or else in its own.
  struct Need {
    std::size_t from, to;
    std::string library;
  };

  [[nodiscard]] std::vector<Need> needs_of(std::size_t file) const;
  [[nodiscard]] std::vector<Place> find(const std::string& name, const std::string& library) const;
  [[nodiscard]] std::vector<std::string> libraries_for(std::span<const Need> needs) const;

  std::vector<SourceFile> files_;
  std::vector<std::vector<Unit>> units_;  ///< For each file.
  std::multimap<std::string, Place> places_;
  std::set<std::string> libraries_;  ///< That any unit names, but for the standard ones.
};

}  // namespace caper::tool::build::vhdl
