#include "afu/rtl/verilator/memory_file.hpp"

#include <gmock/gmock.h>

namespace caper::rtl {
namespace {

/// Each word of 10 bits in decimal, after any address; or the failure.
std::string words_of(const std::string& text, bool hex = true) {
  std::string words;
  try {
    for (MemoryFile file("f", text, hex, 10); file.next();) {
      std::array<std::uint8_t, 2> bytes{};
      file.store(bytes, [] { return 0U; });
      if (const auto address = file.address()) words += "@" + std::to_string(*address) + " ";
      words += std::to_string(bytes[0] + 256 * bytes[1]) + " ";
    }
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return words;
}

TEST(MemoryFile, ReadsTheSameHoweverItWasSaved) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string_view("1\r\n@10 3ff\r\n")) utf16 += {letter, '\0'};
  for (const std::string& text :
       std::vector<std::string>{"1 @10 3ff",
                                "\xEF\xBB\xBF"
                                "1\r\n@10\r\n3FF\r\n",
                                "// \xC3\xA9\r1\r@10 3_f_f\r", "/* 5\n6 */0001//7\n@0010\tffff # 8",
                                "0x1 @10 0x3ff", utf16}) {
    EXPECT_EQ(words_of(text), "1 @16 1023 ") << text;
  }
  EXPECT_EQ(words_of("1x1 z_10", false), "5 2 ");
}

TEST(MemoryFile, NamesTheLineOfWhatIsNoWord) {
  EXPECT_EQ(words_of("1\n2g"), "f:2: '2g' is not a hexadecimal number");
  EXPECT_EQ(words_of("12", false), "f:1: '12' is not a binary number");
  EXPECT_EQ(words_of("1\n\n@ 2"), "f:3: '@' is not an address");
  EXPECT_EQ(words_of("1234"), "f:1: '1234' is wider than the memory's 10 bits");
  EXPECT_EQ(words_of("1 /* 2"), "f:1: this comment is never closed");
  EXPECT_EQ(words_of("1 / 2"), "f:1: '/' is not a hexadecimal number");
  EXPECT_EQ(words_of(""), "f:1: it holds no word");
}

}  // namespace
}  // namespace caper::rtl
