#include "host/runtime/short_pointer.hpp"

#include <fmt/core.h>

#include <optional>

#include "host/base/mapping_list.hpp"

namespace caper::runtime {
namespace {

// Linux gives a program no higher address unless it asks for one.
constexpr unsigned kPointerBits = 47;
constexpr unsigned kRegisterBits = 32;

/// A mapped address whose low `bits` are `address`.
std::optional<psl::Address> find_whole_pointer(psl::Address address, unsigned bits, pid_t process) {
  const std::string list = list_of_mappings(process);
  const psl::Address mask = (psl::Address{1} << bits) - 1;
  for (const ListedMapping& mapping : parse_mappings(list)) {
    const psl::Address whole = mapping.start + ((address - mapping.start) & mask);
    if (mapping.writable && whole < mapping.end && whole != address) return whole;
  }
  return std::nullopt;
}

}  // namespace

std::string explain_short_pointer(psl::Address address, const psl::AxiPort& master, pid_t process) {
  const bool is_narrow = master.address_bits < kPointerBits;
  const unsigned bits = is_narrow ? master.address_bits : kRegisterBits;
  if (address >> bits != 0) return "";
  const std::optional<psl::Address> whole = find_whole_pointer(address, bits, process);
  if (!is_narrow) {
    if (!whole) return "";
    return fmt::format(
        ". It looks like the pointer {:#x} cut short to 32 bits: was its upper half written?",
        *whole);
  }
  return fmt::format(
      ". {} has only {} address bits{}. Give it memory from Card::allocate, or build it with 64",
      master.name.view(), bits,
      whole ? fmt::format(", so the pointer {:#x} was cut short", *whole)
            : ", which cuts an ordinary pointer short");
}

}  // namespace caper::runtime
