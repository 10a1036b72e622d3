#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace caper::tool::inline system {

/// An ELF symbol as its source code spells it.
inline std::string demangled_name(std::string_view symbol) {
  std::string words(symbol.substr(0, symbol.find('@')));
  if (!words.starts_with("_Z")) return words;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(words.c_str(), nullptr, nullptr, nullptr), std::free);
  if (plain) words = plain.get();
  for (const std::string_view noise : {"(anonymous namespace)::", "[abi:cxx11]"}) {
    if (const std::size_t at = words.find(noise); at != std::string::npos)
      words.erase(at, noise.size());
  }
  return words;
}

/// Or libdw would ask servers on the network for the symbols of a stripped file.
inline void disable_debuginfod() { ::unsetenv("DEBUGINFOD_URLS"); }

}  // namespace caper::tool::inline system
