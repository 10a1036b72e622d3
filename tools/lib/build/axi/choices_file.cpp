#include "tools/lib/build/axi/choices_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/build/token_list.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::build {
namespace {

constexpr std::size_t kMostBytes = 256 << 10;
// The parser nests a table for each dot, and has no limit of its own on that.
constexpr std::ptrdiff_t kMostDots = 4096;

class ChoicesReader {
 public:
  explicit ChoicesReader(std::string file) : file_(std::move(file)) {}

  ChoicesFile read(std::string_view text) {
    try {
      read_root(toml::parse(text));
    } catch (const toml::parse_error& error) {
      refuse("{}:{}: this is not TOML: {}", file_, error.source().begin.line, error.description());
    } catch (const std::runtime_error& error) {
      refuse("{}:{}: {}", file_, line_, error.what());
    }
    return result_;
  }

 private:
  template <typename Type>
  const auto& as(const toml::node& node, const char* what) {
    line_ = node.source().begin.line;
    const auto* value = node.as<Type>();
    if (value == nullptr) refuse("this must be {}", what);
    return *value;
  }

  std::string text_of(const toml::node& node) { return *as<std::string>(node, "a name in quotes"); }

  /// TOML's integers have only 63 bits, so one may be in quotes.
  template <typename Number>
  Number number_of(const toml::node& node) {
    const std::string text = node.is_string()
                                 ? text_of(node)
                                 : std::to_string(*as<std::int64_t>(node, "a whole number"));
    const auto number = parse_number(text);
    if (!number || text[0] == '-' || *number > std::numeric_limits<Number>::max())
      refuse("{} is not a number from 0 to {:#x}", text, std::numeric_limits<Number>::max());
    return static_cast<Number>(*number);
  }

  std::vector<std::string> names_of(const toml::node& node) {
    if (node.is_string()) return {text_of(node)};
    std::vector<std::string> names;
    for (const toml::node& name : as<toml::array>(node, "a list")) names.push_back(text_of(name));
    return names;
  }

  const toml::table& table_of(const toml::node& node,
                              std::initializer_list<std::string_view> keys) {
    const toml::table& table = as<toml::table>(node, "a table");
    for (const auto& [key, value] : table) {
      if (is_one_of(key.str(), keys)) continue;
      line_ = value.source().begin.line;
      refuse("unknown key '{}'; the keys here are {}", key.str(), fmt::join(keys, ", "));
    }
    return table;
  }

  /// A field such as `bus.mode` may be written without quotes, which makes tables of it.
  std::map<std::string, const toml::node*> entries_of(const toml::node* node) {
    std::map<std::string, const toml::node*> entries;
    if (node == nullptr) return entries;
    for (const auto& [key, value] : as<toml::table>(*node, "a table")) {
      if (!value.is_table()) entries[std::string(key.str())] = &value;
      for (const auto& [rest, inner] : entries_of(value.as_table()))
        entries[fmt::format("{}.{}", key.str(), rest)] = inner;
    }
    return entries;
  }

  std::string parameter_value(const toml::node& node) {
    if (node.is_boolean()) return **node.as_boolean() ? "true" : "false";
    if (node.is_floating_point()) return fmt::format("{:#}", **node.as_floating_point());
    return node.is_string() ? text_of(node)
                            : std::to_string(*as<std::int64_t>(node, "a number or a string"));
  }

  void read_root(const toml::table& root) {
    table_of(root, {"top", "clocks", "interrupts", "ignore", "parameters", "resets", "tie", "port",
                    "kernel"});
    Choices& choices = result_.choices;
    if (const auto* node = root.get("top")) result_.top = text_of(*node);
    if (const auto* node = root.get("clocks")) choices.clocks = names_of(*node);
    if (const auto* node = root.get("interrupts")) choices.interrupts = names_of(*node);
    if (const auto* node = root.get("ignore")) choices.ignored = names_of(*node);
    for (const auto& [name, node] : entries_of(root.get("parameters")))
      result_.parameters.push_back(name + "=" + parameter_value(*node));
    for (const auto& [name, node] : entries_of(root.get("resets")))
      choices.resets[name] = is_low(text_of(*node), name);
    for (const auto& [name, node] : entries_of(root.get("tie")))
      choices.ties[name] = number_of<std::uint64_t>(*node);
    if (const auto* ports = root.get("port")) {
      for (const auto& [name, node] : as<toml::table>(*ports, "a table"))
        choices.ports[std::string(name.str())] = read_port(node);
    }
    if (const auto* node = root.get("kernel")) read_kernel(*node, choices.kernel);
  }

  PortChoices read_port(const toml::node& whole) {
    const toml::table& table = table_of(whole, {"clock", "offset", "first_address", "signals"});
    PortChoices port;
    if (const auto* node = table.get("clock")) port.clock = text_of(*node);
    if (const auto* node = table.get("offset")) port.offset = number_of<std::uint32_t>(*node);
    if (const auto* node = table.get("first_address"))
      port.first_address = number_of<std::uint64_t>(*node);
    for (const auto& [signal, node] : entries_of(table.get("signals")))
      port.signals[signal] = text_of(*node);
    return port;
  }

  void read_kernel(const toml::node& whole, KernelChoices& kernel) {
    const toml::table& table = table_of(whole, {"name", "control", "registers", "arguments"});
    if (const auto* node = table.get("name")) kernel.name = text_of(*node);
    if (const auto* node = table.get("registers")) kernel.registers = text_of(*node);
    if (const auto* node = table.get("control")) kernel.control = control_named(text_of(*node));
    if (const auto* list = table.get("arguments")) {
      auto& arguments = kernel.arguments.emplace();
      for (const toml::node& node : as<toml::array>(*list, "a list of tables"))
        arguments.push_back(read_argument(node));
    }
  }

  ArgumentChoices read_argument(const toml::node& whole) {
    const toml::table& table =
        table_of(whole, {"name", "offset", "bytes", "kind", "port", "registers"});
    ArgumentChoices argument;
    if (const auto* node = table.get("kind")) {
      const auto* kind = std::ranges::find(psl::kArgumentKindNames, text_of(*node));
      if (kind == psl::kArgumentKindNames.end())
        refuse("a kind is one of {}", fmt::join(psl::kArgumentKindNames, ", "));
      argument.kind =
          static_cast<psl::KernelArgument::Kind>(kind - psl::kArgumentKindNames.begin());
    }
    if (!table.contains("name") ||
        (!table.contains("offset") && argument.kind != psl::KernelArgument::Kind::Stream))
      refuse("an argument needs a name and an offset");
    argument.name = text_of(*table.get("name"));
    if (argument.kind == psl::KernelArgument::Kind::Pointer) argument.bytes = 8;
    if (const auto* node = table.get("offset")) argument.offset = number_of<std::uint32_t>(*node);
    if (const auto* node = table.get("bytes")) argument.bytes = number_of<std::uint32_t>(*node);
    if (const auto* node = table.get("port")) argument.port = text_of(*node);
    if (const auto* node = table.get("registers")) argument.registers = text_of(*node);
    return argument;
  }

  std::string file_;
  unsigned line_ = 1;  // Of the value being read.
  ChoicesFile result_;
};

toml::array array_of(const std::vector<std::string>& names) {
  toml::array array;
  for (const std::string& name : names) array.push_back(name);
  return array;
}

toml::table kernel_table(const KernelChoices& kernel) {
  toml::table table{{"name", kernel.name}, {"registers", kernel.registers}};
  if (kernel.control) table.insert("control", name_of(*kernel.control));
  if (!kernel.arguments) return table;
  toml::array arguments;
  for (const ArgumentChoices& argument : *kernel.arguments) {
    toml::table entry{{"name", argument.name},
                      {"offset", argument.offset},
                      {"bytes", argument.bytes},
                      {"port", argument.port},
                      {"registers", argument.registers}};
    if (argument.kind)
      entry.insert("kind", psl::kArgumentKindNames.at(static_cast<std::size_t>(*argument.kind)));
    arguments.push_back(entry);
  }
  table.insert("arguments", arguments);
  return table;
}

}  // namespace

ChoicesFile read_choices_file(const fs::path& file) {
  std::string text = read_text(file);
  // A comment is the only place where a Windows code page can differ from UTF-8.
  bool after_hash = false;
  for (char& letter : text) {
    after_hash = letter != '\n' && (after_hash || letter == '#');
    if (after_hash && static_cast<unsigned char>(letter) > 127) letter = '?';
  }
  if (text.size() > kMostBytes || std::ranges::count(text, '.') > kMostDots) {
    refuse("{} is past the limit of {} KiB and {} dots", file.string(), kMostBytes >> 10,
           kMostDots);
  }
  return ChoicesReader(file.string()).read(text);
}

std::string encode_choices(const Choices& choices) {
  toml::table resets;
  for (const auto& [name, is_low] : choices.resets) resets.insert(name, is_low ? "low" : "high");
  toml::table ties;
  for (const auto& [name, value] : choices.ties) ties.insert(name, std::to_string(value));
  toml::table ports;
  for (const auto& [name, port] : choices.ports) {
    toml::table signals;
    for (const auto& [signal, pin] : port.signals) signals.insert(signal, pin);
    toml::table entry{{"clock", port.clock}, {"signals", signals}};
    if (port.offset) entry.insert("offset", *port.offset);
    if (port.first_address) entry.insert("first_address", std::to_string(*port.first_address));
    ports.insert(name, entry);
  }
  toml::table root{{"clocks", array_of(choices.clocks)},
                   {"ignore", array_of(choices.ignored)},
                   {"resets", resets},
                   {"tie", ties},
                   {"port", ports},
                   {"kernel", kernel_table(choices.kernel)}};
  if (choices.interrupts) root.insert("interrupts", array_of(*choices.interrupts));
  std::ostringstream text;
  text << root;
  return text.str();
}

Choices decode_choices(std::string_view text) {
  if (std::ranges::count(text, '.') > 4 * kMostDots) refuse("the design's choices are damaged");
  return ChoicesReader("the design's choices").read(text).choices;
}

}  // namespace caper::tool::build
