// Reads a pin's name as words, and as the AXI signals that it could be.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

using Words = std::vector<std::string>;

std::string lower_case(std::string_view text);

/// Split at marks, and where a capital follows a small letter. They keep their case.
Words split_name(std::string_view name);
/// The same in lower case.
Words words_of(std::string_view name);

/// The first few, with commas between them, and the number of the rest.
std::string list_of(Words names);

bool has_word(const Words& words, std::initializer_list<std::string_view> any_of);
/// Whether each of `part` is among `whole`.
bool has_words(const Words& whole, const Words& part);

/// The words that are in only one of the two.
Words difference(Words one, const Words& other);

/// How many words differ, if they all only tell a direction or a channel, as `req` and `rsp` do.
std::optional<int> distance(const Words& one, const Words& other);

/// The signals that work together: AR and R, or AW, W and B, or a stream's, or APB's.
enum class Group : std::uint8_t { Read, Write, Stream, Apb };

struct Signal {
  std::string name;  ///< Such as `araddr`.
  std::string channel;
  std::string field;
  Group group;
  bool from_master;
  bool is_required;
  unsigned most_bits;
};

const std::vector<Signal>& all_signals();
/// Null if there is none.
const Signal* signal_named(std::string_view name);

struct Reading {
  const Signal* signal;
  Words key;  ///< The name's other words, in lower case.
  /// The signal's name is only a part of a word, as in `ARVALIDM`, or by chance in `charvalid`.
  bool is_in_word = false;
  bool is_chosen = false;
};

/// With `is_stream`, a plain `valid` or `data` is a stream's too.
std::vector<Reading> readings_of(std::string_view name, bool is_stream = false);

}  // namespace caper::tool::build
