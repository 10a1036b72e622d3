#pragma once

#include <string>

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/build_directory.hpp"
#include "tools/lib/build/build_manifest.hpp"
#include "tools/lib/build/verilog/sources.hpp"

namespace caper::tool::build {

/// The name of the Verilated class, and the start of its files' names.
inline constexpr const char* kClassName = "Vafu";

struct VerilatorOutput {
  std::string log;    ///< The warnings.
  Arguments folders;  ///< Where the module is to look for the files that it reads.
  /// Verilator has found a module by itself, so the manifest is not the whole design.
  bool read_other_files = false;
  std::optional<Binding> binding{};  ///< For a design with AXI ports.
};

/// The flag that sets a parameter, from NAME=VALUE.
std::string parameter_flag(const std::string& parameter);

class Verilator {
 public:
  /// The chosen program, or else $CAPER_VERILATOR, or else the newer of the one on PATH and the
  /// one that Caper's set-up installs. Refuses one that is missing or too old.
  static Verilator find(std::string chosen);

  [[nodiscard]] const std::string& program() const { return program_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  /// Changes when the same design might be translated differently.
  [[nodiscard]] std::string identity() const;
  [[nodiscard]] fs::path include_directory() const;

  /// The whole design as one text, with includes and macros expanded.
  [[nodiscard]] std::string preprocess(const RtlDesign& design, const Sources& sources) const;

  /// Writes the design as C++ into `directory`.
  [[nodiscard]] VerilatorOutput verilate(const BuildManifest& manifest, bool waves,
                                         const BuildDirectory& directory) const;

 private:
  explicit Verilator(const std::string& program);

  [[nodiscard]] bool is_current() const;
  /// Those that every design is translated with.
  [[nodiscard]] Arguments standard_flags() const;
  /// Empty if this one is current.
  [[nodiscard]] std::string advice_to_upgrade() const;

  std::string program_;
  std::string release_;  ///< All that --version says.
  std::string version_;
};

}  // namespace caper::tool::build
