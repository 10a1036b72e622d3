#pragma once

#include <caper/axi.hpp>

#include "psl_model/interface/axi.hpp"

namespace caper::api {

AxiDesign describe(const psl::AxiLayout& layout);

/// The width of the narrowest master or pointer argument. It is 64 for no layout.
unsigned address_bits(const psl::AxiLayout* layout);

}  // namespace caper::api
