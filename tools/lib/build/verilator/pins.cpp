#include "tools/lib/build/verilator/pins.hpp"

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/binder.hpp"
#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build {
namespace {

/// Verilator writes the marks in an escaped name, and a second underscore, as in `__02e`.
std::string as_written(std::string_view name) {
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool is_code = name.substr(at).starts_with("__0") && at + 5 <= name.size();
    text += is_code ? static_cast<char>(std::stoi(std::string(name.substr(at + 2, 3)), nullptr, 16))
                    : name[at];
    if (is_code) at += 4;
  }
  return text;
}

}  // namespace

PinReader::PinReader(std::string dump, std::string header)
    : dump_(std::move(dump)), header_(std::move(header)) {
  for (std::size_t at = 0; at < tree_.size(); ++at) {
    if (tree_[at].kind.ends_with("DTYPE") || tree_[at].kind == "IFACE")
      lines_[tree_[at].address()] = at;
  }
  // The top module comes first.
  while (top_ < tree_.size() && tree_[top_].kind != "MODULE") ++top_;
  if (top_ == tree_.size()) refuse("Verilator gave no list of the design's ports");
}

std::vector<Pin> PinReader::pins() const {
  std::vector<Pin> pins;
  for (const std::size_t at : children(top_, "VAR")) {
    if (tree_[at].has(" INPUT ") || tree_[at].has(" OUTPUT "))
      add_variable(pins, at, tree_[at].has(" INPUT "));
  }
  return pins;
}

std::vector<Pin> PinReader::pins_of(std::string_view variable) const {
  std::vector<Pin> pins;
  add_variable(pins, child(top_, "VAR", variable), false);
  return pins;
}

std::vector<Pin> PinReader::signals_of(std::string_view instance, std::string_view modport,
                                       std::vector<std::string>& inputs) const {
  const std::size_t interface = lines_.at(tree_[child(top_, "CELL", instance)].address(" IFACE "));
  std::vector<Pin> pins;
  for (const std::size_t at : children(interface, "VAR")) {
    if (!tree_[at].has(" INPUT ")) continue;
    add_variable(pins, at, true);
    inputs.push_back(as_written(tree_[at].name()));
  }
  for (const std::size_t at : children(child(interface, "MODPORT", modport), "MODPORTVARREF")) {
    const std::size_t variable = child(interface, "VAR", as_written(tree_[at].name()));
    if (!tree_[variable].has(" INPUT ") && !tree_[at].has(" INOUT "))
      add_variable(pins, variable, tree_[at].has(" INPUT "));
  }
  return pins;
}

std::vector<std::size_t> PinReader::children(std::size_t parent, std::string_view kind) const {
  std::vector<std::size_t> found;
  for (std::size_t at = parent + 1; at < tree_[parent].end; at = tree_[at].end) {
    if (tree_[at].kind == kind) found.push_back(at);
  }
  return found;
}

std::size_t PinReader::child(std::size_t parent, std::string_view kind,
                             std::string_view name) const {
  for (const std::size_t at : children(parent, kind)) {
    if (as_written(tree_[at].name()) == name) return at;
  }
  refuse("{} has nothing named {}", as_written(tree_[parent].name()), name);
}

/// What a variable, a member or an array is of, past any other names for that.
std::size_t PinReader::type_of(const TreeLine& line) const {
  const std::size_t referred = line.kind == "VAR" ? 0 : line.address(" refdt=");
  const auto found = lines_.find(referred != 0 ? referred : line.address("@dt="));
  if (found == lines_.end()) refuse("Verilator gave no type for {}", line.name());
  const TreeLine& type = tree_[found->second];
  return is_one_of(type.kind, {"REFDTYPE", "PARAMTYPEDTYPE", "CONSTDTYPE"}) ? type_of(type)
                                                                            : found->second;
}

/// From `@(G/sw32)`. It is 0 for a real or a string.
unsigned PinReader::bits_of(std::size_t type) const {
  const std::string_view text = tree_[type].text.substr(tree_[type].text.find("@("));
  return static_cast<unsigned>(std::strtoul(&text[text.find_first_of("0123456789)")], nullptr, 10));
}

bool PinReader::has_fields(std::size_t type) const {
  return tree_[type].kind == "STRUCTDTYPE" ||
         (tree_[type].kind == "PACKARRAYDTYPE" && has_fields(type_of(tree_[type])));
}

void PinReader::add_variable(std::vector<Pin>& pins, std::size_t variable, bool is_input) const {
  const std::string name(tree_[variable].name());
  // Verilator renames a keyword of C++.
  const bool is_renamed = std::ranges::any_of(std::string_view(",);"), [&](char end) {
    return header_.find("&__SYM__" + name + end) != std::string::npos;
  });
  add(pins, {as_written(name), is_input, 0, is_renamed ? "__SYM__" + name : name},
      type_of(tree_[variable]));
}

void PinReader::add(std::vector<Pin>& pins, Pin pin, std::size_t type) const {
  if (pins.size() > kMostPins) refuse("the top module has more than {} pins", kMostPins);
  if (tree_[type].kind == "STRUCTDTYPE") return add_fields(pins, pin, type);
  if (tree_[type].kind == "UNPACKARRAYDTYPE" || has_fields(type))
    return add_elements(pins, pin, type);
  pin.bits = bits_of(type);
  // As in `range=[11:2]`.
  if (const std::string_view text = tree_[type].text; tree_[type].has(" range=["))
    pin.lowest_index = static_cast<unsigned>(
        std::max(0, std::atoi(&text[text.find(':', text.find(" range=[")) + 1])));
  if (pin.bits != 0) pins.push_back(std::move(pin));
}

void PinReader::add_fields(std::vector<Pin>& pins, const Pin& whole, std::size_t type) const {
  unsigned below = bits_of(type);
  for (const std::size_t at : children(type, "MEMBERDTYPE")) {
    const std::size_t inner = type_of(tree_[at]);
    Pin field = whole;
    field.name += "." + as_written(tree_[at].name());
    if (tree_[type].has("[PACKED]")) {
      below -= bits_of(inner);
      field.first_bit += below;
    } else {
      field.member = field.name;
    }
    add(pins, field, inner);
  }
}

void PinReader::add_elements(std::vector<Pin>& pins, const Pin& whole, std::size_t type) const {
  // As in `@(w74)u[1:2]`.
  const std::string_view text = tree_[type].text;
  char* colon = nullptr;
  const long left = std::strtol(&text[text.find('[', text.find("@(")) + 1], &colon, 10);
  const long right = std::strtol(colon + 1, nullptr, 10);
  const std::size_t inner = type_of(tree_[type]);
  for (long index = std::min(left, right); index <= std::max(left, right); ++index) {
    Pin element = whole;
    element.name += fmt::format("[{}]", index);
    if (tree_[type].kind == "PACKARRAYDTYPE") {
      element.first_bit += static_cast<unsigned>(std::abs(index - right)) * bits_of(inner);
    } else if (whole.member.find('.') != std::string::npos) {
      element.member = element.name;
    } else {
      element.member += fmt::format("[{}]", index - std::min(left, right));
    }
    add(pins, element, inner);
  }
}

}  // namespace caper::tool::build
