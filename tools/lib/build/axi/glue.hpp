#pragma once

#include <string>

#include "tools/lib/build/axi/binding.hpp"

namespace caper::tool::build {

/// C++ that defines `template <typename Pins> using CaperAdapter`, the Adapter of an RtlAfu for
/// these ports. The module must be linked with axi_library().
std::string axi_adapter_code(const Binding& binding);

}  // namespace caper::tool::build
