#include "tools/lib/build/axi/kernel_files.hpp"

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include "host/base/refusal.hpp"
#include "host/base/words.hpp"
#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::build {
namespace {

using boost::property_tree::ptree;
using Control = psl::AxiLayout::Control;

// The parser recurses, and has no limit of its own.
constexpr std::ptrdiff_t kMostTags = 4096;

std::string attribute(const ptree& element, const std::string& name, const char* otherwise = "") {
  return element.get<std::string>("<xmlattr>." + name, otherwise);
}

ArgumentChoices read_xml_argument(const ptree& element) {
  using enum psl::KernelArgument::Kind;
  const std::string name = attribute(element, "name");
  const auto number = [&](const char* key) {
    const auto value = parse_number(attribute(element, key));
    if (!value || *value > UINT32_MAX) refuse("argument '{}' has no valid {}", name, key);
    return static_cast<std::uint32_t>(*value);
  };
  const std::uint32_t qualifier = number("addressQualifier");
  if (qualifier == 4) return {name, 0, 0, Stream, attribute(element, "port")};
  // 2 is OpenCL's constant memory.
  if (qualifier != 1 && qualifier != 2) return {name, number("offset"), number("size"), Scalar};
  return {name, number("offset"), number("size"), Pointer, attribute(element, "port")};
}

KernelChoices read_xml_kernel(const ptree& document) {
  const ptree none;
  const ptree& root = document.get_child("root", none);
  if (root.count("kernel") != 1) refuse("a kernel.xml has one <kernel> in its <root>");
  const ptree& element = root.get_child("kernel");
  std::map<std::uint64_t, ArgumentChoices> by_id;
  for (const auto& [tag, child] : element.get_child("args", none)) {
    if (tag != "arg") continue;
    // An argument without an id is none of the host's.
    const auto id = parse_number(attribute(child, "id"));
    if (id && !by_id.emplace(*id, read_xml_argument(child)).second)
      refuse("two arguments have the id {}", *id);
  }
  std::vector<ArgumentChoices> arguments;
  for (const auto& [id, argument] : by_id) {
    if (id != arguments.size()) refuse("no argument has the id {}", arguments.size());
    arguments.push_back(argument);
  }
  return {attribute(element, "name"),
          control_named(attribute(element, "hwControlProtocol", "ap_ctrl_hs")), arguments};
}

/// Such as `// 0x10 : Data signal of a` and `//        bit 4  - ap_continue (Read/Write/SC)`.
void read_hls_line(const Arguments& words, const std::string& module, KernelChoices& kernel) {
  if (words.size() < 5 || (words[0] != "//" && words[0] != "--")) return;
  if (words[1] == "bit" && words[4] == "ap_start" && !kernel.control) {
    kernel.control = Control::Handshake;
    kernel.registers = module;
  }
  if (words[1] == "bit" && words[4] == "ap_continue") kernel.control = Control::Chain;
  const auto offset = parse_number(words[1]);
  if (words.size() != 7 || words[3] != "Data" || words[4] != "signal" || !offset ||
      *offset > UINT32_MAX || words[6] == "ap_return")
    return;
  auto& arguments = kernel.arguments ? *kernel.arguments : kernel.arguments.emplace();
  if (!arguments.empty() && arguments.back().name == words[6]) {
    arguments.back().bytes += 4;
  } else {
    arguments.push_back(
        {.name = words[6], .offset = static_cast<std::uint32_t>(*offset), .registers = module});
  }
}

}  // namespace

KernelChoices read_kernel_xml(const fs::path& file) {
  const std::string text = read_text(file);
  try {
    if (std::ranges::count(text, '<') > kMostTags) refuse("the limit is {} tags", kMostTags);
    std::istringstream stream(text);
    ptree document;
    read_xml(stream, document);
    return read_xml_kernel(document);
  } catch (const boost::property_tree::xml_parser_error& error) {
    refuse("{}:{}: this is not XML: {}", file.string(), error.line(), error.message());
  } catch (const std::runtime_error& error) {
    refuse("{}: {}", file.string(), error.what());
  }
}

KernelChoices read_hls_comments(const std::vector<fs::path>& files) {
  constexpr std::string_view kEnding = "_s_axi";
  KernelChoices kernel;
  for (const fs::path& file : files) {
    const std::string module = lower_case(file.stem().string());
    if (!module.ends_with(kEnding)) continue;
    const std::string text = read_text(file);
    KernelChoices own;
    for (std::string_view rest = text; !rest.empty();) {
      read_hls_line(split_at_spaces(std::string(take_line(rest))),
                    module.substr(0, module.size() - kEnding.size()), own);
    }
    // Several kernels in one design are no kernel.
    if (own.control && kernel.control) return {};
    if (own.arguments && kernel.arguments) {
      for (const ArgumentChoices& argument : *own.arguments) {
        if (std::ranges::count(*kernel.arguments, argument.name, &ArgumentChoices::name) != 0)
          return {};
        kernel.arguments->push_back(argument);
      }
    }
    kernel.fill_from(own);
  }
  return kernel;
}

}  // namespace caper::tool::build
