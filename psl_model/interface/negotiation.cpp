#include "psl_model/interface/negotiation.hpp"

#include <fmt/format.h>

namespace caper::psl {

std::vector<const char*> names_of(Protocols protocols) {
  std::vector<const char*> names;
  for (std::size_t i = 0; i < kProtocolNames.size(); ++i) {
    if ((protocols.bits >> i & 1U) != 0) names.push_back(kProtocolNames[i]);
  }
  return names;
}

std::string negotiation_failure(const Parameters& parameters) {
  if ((parameters.card_protocols.bits & parameters.slot_protocols.bits) != 0) return {};
  const auto offer = [](Protocols end) {
    return end.bits == 0 ? "no coherent protocol"
                         : fmt::format("{}", fmt::join(names_of(end), " and "));
  };
  return fmt::format(
      "the card stays a plain PCIe device, with no AFU to open: it supports {} (card.protocols), "
      "and its slot supports {} (slot.protocols)",
      offer(parameters.card_protocols), offer(parameters.slot_protocols));
}

}  // namespace caper::psl
