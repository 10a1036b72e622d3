#include "tools/lib/build/axi/kernel.hpp"

#include <set>

#include "afu/abi/stream.h"
#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/signal_names.hpp"

namespace caper::tool::build {
namespace {

using ArgumentKind = psl::KernelArgument::Kind;

psl::KernelArgument bind_argument(const ArgumentChoices& chosen, const Binding& binding) {
  psl::KernelArgument argument{
      .name = std::string_view(chosen.name), .offset = chosen.offset, .bytes = chosen.bytes};
  if (const psl::AxiPort* slave = registers_named(chosen.registers, binding))
    argument.offset += slave->offset;
  std::vector<std::uint8_t> masters;
  std::optional<std::uint8_t> named;
  for (std::size_t index = 0; index < binding.ports.size(); ++index) {
    const psl::AxiPort& port = binding.ports[index].port;
    const std::string name = lower_case(port.name.view());
    if (port.kind == psl::AxiPort::Kind::Registers) continue;
    if (port.kind == psl::AxiPort::Kind::Master)
      masters.push_back(static_cast<std::uint8_t>(index));
    // HLS names a master after its only argument.
    if (name == lower_case(chosen.port.empty() ? "m_axi_" + chosen.name : chosen.port))
      named = static_cast<std::uint8_t>(index);
  }
  const bool may_point = !masters.empty() && (named || chosen.bytes == 8);
  argument.kind = chosen.kind.value_or(may_point ? ArgumentKind::Pointer : ArgumentKind::Scalar);
  if (argument.kind == ArgumentKind::Pointer && masters.size() == 1) argument.port = masters[0];
  if (argument.kind != ArgumentKind::Scalar && named) argument.port = *named;
  if (argument.kind != ArgumentKind::Stream &&
      (chosen.offset % 4 != 0 || chosen.bytes == 0 ||
       std::uint64_t{chosen.offset} + chosen.bytes > CAPER_STREAM(0))) {
    refuse("argument {} needs a size, and an offset that is a multiple of 4, below {:#x}",
           chosen.name, CAPER_STREAM(0));
  }
  return argument;
}

}  // namespace

const psl::AxiPort* registers_named(const std::string& name, const Binding& binding) {
  const psl::AxiPort* longest = nullptr;
  for (const BoundPort& bound : binding.ports) {
    const std::string port = lower_case(bound.port.name.view());
    const bool fits =
        port == lower_case(name) || (port.starts_with("s_axi_") && name.ends_with(port.substr(5)));
    if (fits && bound.port.kind == psl::AxiPort::Kind::Registers &&
        (longest == nullptr || port.size() > longest->name.view().size()))
      longest = &bound.port;
  }
  return longest;
}

Kernel bind_kernel(const KernelChoices& chosen, const Binding& binding) {
  Kernel kernel{chosen.name.empty() ? binding.top : chosen.name,
                chosen.control.value_or(psl::AxiLayout::Control::None)};
  if (!chosen.arguments) return kernel;
  if (chosen.arguments->size() > psl::kMaxKernelArguments) {
    refuse("its kernel has {} arguments, and the limit is {}", chosen.arguments->size(),
           psl::kMaxKernelArguments);
  }
  std::set<std::string> names;
  for (const ArgumentChoices& argument : *chosen.arguments) {
    if (!names.insert(argument.name.substr(0, psl::Name::kMostLetters)).second)
      refuse("its kernel has two arguments named {}", argument.name);
    kernel.arguments.push_back(bind_argument(argument, binding));
  }
  return kernel;
}

}  // namespace caper::tool::build
