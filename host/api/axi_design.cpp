#include "host/api/axi_design.hpp"

#include <fmt/format.h>

#include "host/memory/low_memory.hpp"

namespace caper {
namespace {

template <typename Item, typename NameOf>
const Item& named(const AxiDesign& design, const char* what, const std::vector<Item>& items,
                  NameOf name_of, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Item& item : items) {
    if (names.emplace_back(std::invoke(name_of, item)) == name) return item;
  }
  throw std::invalid_argument(
      names.empty() ? fmt::format("{} has no {}s, so none named '{}'", design.top, what, name)
                    : fmt::format("{} has no {} named '{}', only {}", design.top, what, name,
                                  fmt::join(names, ", ")));
}

/// A server's layout is not trusted, so an index may be out of range.
template <typename List, typename NameOf>
std::string name_at(const List& list, std::size_t index, NameOf name_of) {
  return index < list.size() ? std::string(std::string_view(name_of(list[index]))) : "";
}

}  // namespace

const AxiDesign::Port& AxiDesign::port(std::string_view name) const {
  return named(*this, "port", ports, &Port::name, name);
}

const AxiDesign::Argument& AxiDesign::argument(std::string_view name) const {
  return named(*this, "known argument", arguments, &Argument::name, name);
}

unsigned AxiDesign::interrupt(std::string_view name) const {
  const std::string& found = named(*this, "interrupt", interrupts, std::identity(), name);
  return static_cast<unsigned>(&found - interrupts.data()) + 1;
}

HostBuffer::~HostBuffer() {
  if (data() != nullptr) memory::free_allocation(bytes_);
}

AxiDesign api::describe(const psl::AxiLayout& layout) {
  AxiDesign design{.top = std::string(layout.top.view()),
                   .kernel = std::string(layout.kernel.view()),
                   .control = static_cast<AxiDesign::Control>(layout.control)};
  for (const psl::AxiPort& port : layout.ports) {
    design.ports.push_back(
        {.name = std::string(port.name.view()),
         .kind = static_cast<AxiDesign::Port::Kind>(port.kind),
         .protocol = name_at(psl::kAxiProtocolNames, static_cast<std::size_t>(port.protocol),
                             std::identity()),
         .clock = name_at(layout.clocks, port.clock, std::mem_fn(&psl::Name::view)),
         .address_bits = port.address_bits,
         .data_bits = port.data_bits,
         .offset = port.offset});
  }
  for (const psl::Name& name : layout.interrupts) design.interrupts.emplace_back(name.view());
  for (const psl::KernelArgument& argument : layout.arguments) {
    design.arguments.push_back(
        {.name = std::string(argument.name.view()),
         .kind = static_cast<AxiDesign::Argument::Kind>(argument.kind),
         .port = name_at(design.ports, argument.port, std::mem_fn(&AxiDesign::Port::name)),
         .offset = argument.offset,
         .bytes = argument.bytes});
  }
  return design;
}

unsigned api::address_bits(const psl::AxiLayout* layout) {
  unsigned bits = 64;
  if (layout == nullptr) return bits;
  for (const psl::AxiPort& port : layout->ports) {
    if (port.kind == psl::AxiPort::Kind::Master) bits = std::min<unsigned>(bits, port.address_bits);
  }
  for (const psl::KernelArgument& argument : layout->arguments) {
    if (argument.kind == psl::KernelArgument::Kind::Pointer && argument.bytes < 8)
      bits = std::min(bits, 8 * argument.bytes);
  }
  return bits;
}

}  // namespace caper
