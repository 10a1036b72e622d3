// XGBoost's dialect of JSON, and checked access to its members. Bad input is refused.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "host/libs/forest/numbers.hpp"

namespace caper::forest::detail::xgboost {

/// Its numbers are floats, since parsing them as doubles first could round them differently.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;

/// Puts quotes round the NaN and Infinity that XGBoost writes and JSON lacks. It refuses what would
/// take the parser far more memory than any model within the limits does.
inline std::string standard_json(std::string_view text) {
  constexpr int kMaxNesting = 64;
  constexpr std::size_t kMaxValues = std::size_t{1} << 27, kMaxContainers = std::size_t{1} << 24;
  std::string result;
  result.reserve(text.size());
  std::size_t copied = 0, values = 0, containers = 0;
  std::int64_t nesting = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      if (++nesting > kMaxNesting) refuse("its JSON is nested more than {} deep", kMaxNesting);
      if (++containers > kMaxContainers) refuse("it has more than {} arrays", kMaxContainers);
    } else if (letter == ']' || letter == '}') {
      --nesting;
    } else if (letter == ',') {
      if (++values > kMaxValues) refuse("it has more than {} values", kMaxValues);
    } else if (letter == 'N' || letter == 'I' || letter == '-') {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (!text.substr(at).starts_with(word)) continue;
        result.append(text.substr(copied, at - copied)).append(1, '"').append(word).append(1, '"');
        copied = at + word.size();
        at = copied - 1;
        break;
      }
    }
  }
  return std::move(result.append(text.substr(copied)));
}

inline Json parse(std::string_view text) try {
  return Json::parse(standard_json(text));
} catch (const Json::parse_error& error) {
  if (error.byte > text.size()) refuse("the file is cut short: its JSON does not end");
  refuse("it is not valid JSON, near byte {}", error.byte);
} catch (const Json::out_of_range&) {
  refuse("it has a number that is too large for a float");
}

inline const Json& member(const Json& object, const char* key) {
  if (!object.contains(key)) refuse("{} is missing", key);
  return object[key];
}

inline const std::string& text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_string()) refuse("{} is not a string", key);
  return value.get_ref<const std::string&>();
}

inline const Json& array_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_array()) refuse("{} is not an array", key);
  return value;
}

template <typename Number>
Number number_of(const Json& value, const char* what) {
  if (value.is_string()) return number_in<Number>(what, value.get_ref<const std::string&>());
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (std::is_integral_v<Number> ? !value.is_number_integer() : !value.is_number()) {
    refuse("{} has a value that is not a valid number there", what);
  }
  return value.get<Number>();
}

/// 0 if it is absent, as it may be in a file of an earlier version.
inline std::uint32_t count_of(const Json& object, const char* key, std::int64_t most) {
  if (!object.contains(key)) return 0;
  return bounded(key, number_of<std::int64_t>(object[key], key), 0, most);
}

template <typename Number = std::int64_t>
std::vector<Number> list_of(const Json& object, const char* key,
                            std::optional<std::size_t> length = {}) {
  const Json& array = array_of(object, key);
  if (length) require_length(key, array.size(), *length);
  std::vector<Number> values;
  values.reserve(array.size());
  for (const Json& value : array) values.push_back(number_of<Number>(value, key));
  return values;
}

}  // namespace caper::forest::detail::xgboost
