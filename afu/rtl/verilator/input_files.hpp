// $readmemh, $readmemb and $fopen. A file is looked for in the current directory, beside the source
// that names it, and in the design's other folders. `caper build` ends each name with a line feed
// and the number of that source's folder.
#pragma once

#include <verilated.h>

#include <functional>
#include <string>

namespace caper::rtl {

/// Ends with a null.
extern const char* const kSourceFolders[];

IData open_file(const std::string& name, const std::string& mode);

/// `word_at` gives null for an address that the memory lacks. Throws for a missing or bad file.
void read_words(bool hex, int bits, const std::string& name, QData start, QData end,
                const std::function<void*(QData)>& word_at);

void read_memory(bool hex, int bits, QData depth, int lowest, const std::string& name, void* memory,
                 QData start, QData end);

template <typename Key, typename Word>
void read_memory(bool hex, int bits, const std::string& name, VlAssocArray<Key, Word>& memory,
                 QData start, QData end) {
  read_words(hex, bits, name, start, end, [&memory](QData address) -> void* {
    if constexpr (requires { memory.atWrite(Key()); }) {
      return &memory.atWrite(static_cast<Key>(address));
    } else {
      return &memory.at(static_cast<Key>(address));
    }
  });
}

}  // namespace caper::rtl
