#pragma once

#include <caper/afu/mmio.hpp>
#include <caper/afu/unit.hpp>
#include <map>
#include <string>

#include "afu/abi/twin_traits.hpp"
#include "psl_model/interface/protocol.hpp"

namespace caper::afu::detail {

inline constexpr std::uint32_t kFirstWindow = 32 << 20;
inline constexpr std::uint32_t kWindowBytes = 64 << 10;

/// Answers MMIO as hdl/cells/caper_mmio.sv does: the descriptor, the error buffer and the
/// registers.
class RegisterFile {
 public:
  RegisterFile(const AfuTraits& traits, bool is_window)
      : descriptor_(traits.descriptor),
        twin_traits_{traits.is_job_afu, traits.twin_rules.begins_with_query,
                     traits.twin_rules.unchecked_offset, traits.twin_rules.unchecked_bytes},
        is_window_(is_window) {}

  /// Throws if it overlaps another, or lies outside its area.
  void add(RegisterState& state);
  void remove(const RegisterState& state);

  /// The first two words of the error buffer, and the text that follows them.
  void set_error(std::uint64_t code, std::uint64_t address, const std::string& cause);

  /// Returns what goes on ah_mmdata.
  std::uint64_t access(const psl::MmioAccess& access);

 private:
  [[nodiscard]] bool is_little_endian(const psl::MmioAccess& access) const;
  std::uint32_t access_word(const psl::MmioAccess& access, std::uint32_t offset,
                            std::uint32_t data);
  [[nodiscard]] std::uint64_t read_descriptor(std::uint32_t offset) const;

  Descriptor descriptor_;
  TwinTraits twin_traits_;
  bool is_window_;
  bool is_little_endian_ = false;
  /// By the offset of each 32-bit word.
  std::map<std::uint32_t, RegisterState*> words_;
  std::array<char, 4096> error_buffer_{};
};

}  // namespace caper::afu::detail
