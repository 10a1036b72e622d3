#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "psl_model/interface/chaos_kinds.hpp"

namespace caper::tool::results {

inline std::vector<std::string_view> names_of(psl::ChaosKinds kinds) {
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < psl::kChaosKindNames.size(); ++i) {
    if (kinds.has(static_cast<psl::ChaosKind>(i))) names.emplace_back(psl::kChaosKindNames[i]);
  }
  return names;
}

inline std::optional<psl::ChaosKind> chaos_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(psl::kChaosKindNames, name);
  if (found == psl::kChaosKindNames.end()) return std::nullopt;
  return static_cast<psl::ChaosKind>(found - psl::kChaosKindNames.begin());
}

}  // namespace caper::tool::results
