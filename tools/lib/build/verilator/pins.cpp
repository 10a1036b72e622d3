#include "tools/lib/build/verilator/pins.hpp"

#include <unordered_map>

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

class PinReader {
 public:
  PinReader(const std::vector<TreeLine>& tree, std::string_view header)
      : tree_(tree), header_(header) {
    for (std::size_t at = 0; at < tree.size(); ++at) {
      if (tree[at].kind.ends_with("DTYPE")) types_[tree[at].address()] = at;
    }
  }

  std::vector<Pin> read() {
    // The top module comes first.
    const auto top = std::ranges::find(tree_, "MODULE", &TreeLine::kind);
    if (top == tree_.end()) refuse("Verilator gave no list of the design's ports");
    for (auto at = static_cast<std::size_t>(top - tree_.begin()) + 1; at < top->end;
         at = tree_[at].end) {
      const TreeLine& line = tree_[at];
      if (line.kind != "VAR" || !(line.has(" INPUT") || line.has(" OUTPUT"))) continue;
      const std::string name(line.name());
      // As for a keyword of C++.
      const bool is_renamed =
          header_.find("&__SYM__" + name) != std::string_view::npos && !is_declared(name);
      add({as_written(name), line.has(" INPUT"), 0, is_renamed ? "__SYM__" + name : name},
          type_of(line));
    }
    return std::move(pins_);
  }

 private:
  [[nodiscard]] bool is_declared(const std::string& name) const {
    return std::ranges::any_of(std::string_view(",);"), [&](char end) {
      return header_.find('&' + name + end) != std::string_view::npos;
    });
  }

  /// What a variable, a member or an array is of, past any other names for that.
  [[nodiscard]] std::size_t type_of(const TreeLine& line) const {
    const std::size_t referred = line.kind == "VAR" ? 0 : line.address(" refdt=");
    const auto found = types_.find(referred != 0 ? referred : line.address("@dt="));
    if (found == types_.end()) refuse("Verilator gave no type for {}", line.name());
    const TreeLine& type = tree_[found->second];
    return is_one_of(type.kind, {"REFDTYPE", "PARAMTYPEDTYPE", "CONSTDTYPE"}) ? type_of(type)
                                                                              : found->second;
  }

  /// From `@(G/sw32)`. It is 0 for a real or a string.
  [[nodiscard]] unsigned bits_of(std::size_t type) const {
    const std::string_view text = tree_[type].text.substr(tree_[type].text.find("@("));
    const std::size_t digit = text.find_first_of("0123456789)");
    return static_cast<unsigned>(std::strtoul(&text[digit], nullptr, 10));
  }

  [[nodiscard]] bool has_fields(std::size_t type) const {
    return tree_[type].kind == "STRUCTDTYPE" ||
           (tree_[type].kind == "PACKARRAYDTYPE" && has_fields(type_of(tree_[type])));
  }

  void add(Pin pin, std::size_t type) {
    if (pins_.size() > kMostPins) refuse("the top module has more than {} pins", kMostPins);
    if (tree_[type].kind == "STRUCTDTYPE") return add_fields(pin, type);
    if (tree_[type].kind == "UNPACKARRAYDTYPE" || has_fields(type)) return add_elements(pin, type);
    pin.bits = bits_of(type);
    if (pin.bits != 0) pins_.push_back(std::move(pin));
  }

  void add_fields(const Pin& whole, std::size_t type) {
    const bool is_packed = tree_[type].has("[PACKED]");
    unsigned below = bits_of(type);
    for (std::size_t at = type + 1; at < tree_[type].end; at = tree_[at].end) {
      if (tree_[at].kind != "MEMBERDTYPE") continue;
      const std::size_t inner = type_of(tree_[at]);
      Pin field = whole;
      field.name += "." + as_written(tree_[at].name());
      if (is_packed) {
        below -= bits_of(inner);
        field.first_bit += below;
      } else {
        field.member += fmt::format(".__PVT__{}", tree_[at].name());
      }
      add(field, inner);
    }
  }

  void add_elements(const Pin& whole, std::size_t type) {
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
      } else {
        element.member += fmt::format("[{}]", index - std::min(left, right));
      }
      add(element, inner);
    }
  }

  const std::vector<TreeLine>& tree_;
  std::string_view header_;
  std::unordered_map<std::size_t, std::size_t> types_;  // Their lines, by their addresses.
  std::vector<Pin> pins_;
};

}  // namespace

std::vector<Pin> read_pins(const std::vector<TreeLine>& tree, std::string_view header) {
  return PinReader(tree, header).read();
}

}  // namespace caper::tool::build
