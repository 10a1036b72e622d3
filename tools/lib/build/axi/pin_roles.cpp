#include "tools/lib/build/axi/pin_roles.hpp"

#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build {
namespace {

/// Its words, without the digits at their ends.
Words stems_of(const Pin& pin) {
  Words words = words_of(pin.name);
  for (std::string& word : words) word.resize(word.find_last_not_of("0123456789") + 1);
  return words;
}

bool is_single_input(const Pin& pin) { return pin.is_input && pin.bits == 1; }

/// As in `clk_sel` and `reset_done`, which are only about a clock or a reset.
bool has_qualifier(const Words& words) {
  return has_word(
      words, {"en",   "ena",   "enable", "sel",  "select",  "mode", "bypass", "gate",    "done",
              "busy", "ack",   "ok",     "good", "locked",  "lock", "stable", "valid",   "ready",
              "val",  "value", "status", "stop", "disable", "dis",  "pol",    "polarity"});
}

bool is_clock_word(std::string_view word) {
  for (const std::string_view stem : {"clk", "clock"}) {
    const std::size_t at = word.find(stem);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = word.substr(at + stem.size());
    return !rest.starts_with("en") && !is_one_of(rest, {"e", "sel", "gate", "ed", "s", "ing"});
  }
  return false;
}

/// Whether it says active low, if it names a reset.
std::optional<bool> sense_of_word(std::string_view word) {
  if (is_one_of(word, {"resn", "nres", "npor"})) return true;
  for (const std::string_view stem : {"reset", "rst"}) {
    const std::size_t at = word.rfind(stem);
    if (at == std::string_view::npos) continue;
    const std::string_view before = word.substr(0, at);
    const std::string_view after = word.substr(at + stem.size());
    if (before.ends_with("fi") || before.ends_with("bu") || before.ends_with("wo")) continue;
    if (is_one_of(after, {"n", "ni", "b", "l", "x", "z", "nn"})) return true;
    if (is_one_of(after, {"", "i", "in", "p", "h", "a"}))
      return is_one_of(before, {"n", "na", "an", "ns", "np", "npor", "nsys", "nh"});
  }
  return std::nullopt;
}

bool is_named_reset(const Pin& pin) {
  const Words words = stems_of(pin);
  const auto names_reset = [](const auto& word) { return sense_of_word(word).has_value(); };
  // Without the `n`, `res` may be a result.
  const bool is_short = has_word(words, {"res", "por"}) && has_word(words, {"n"});
  return !has_qualifier(words) && (is_short || std::ranges::any_of(words, names_reset));
}

/// The words that tell a clock from the others: none for `clk_i`, and `m`, `axi` for `m_axi_aclk`.
Words clock_key(const Pin& clock) {
  Words key;
  for (const std::string& word : words_of(clock.name)) {
    if (is_one_of(word, {"i", "ap", "io", "clk", "aclk", "pclk", "clock"})) continue;
    const std::size_t stem = word.find(word.find("aclk") != std::string::npos ? "aclk" : "clk");
    if (stem == std::string::npos) {
      key.push_back(word);
    } else {
      key.insert(key.end(), {word.substr(0, stem), word.substr(word.find("clk") + 3)});
    }
  }
  std::erase(key, "");
  return key;
}

/// Higher for a surer sign that the clock is the port's, and 0 for none.
std::size_t fit(const Pin& clock, const psl::AxiPort& port) {
  const std::string name = lower_case(port.name.view());
  if (std::ranges::count(clock.timed_ports, name, lower_case) != 0) return 1000;
  const Words key = clock_key(clock);
  const Words words = words_of(port.name.view());
  const bool is_apb = port.protocol == psl::AxiPort::Protocol::Apb;
  const bool is_pclk = has_word(words_of(clock.name), {"pclk"});
  if (!key.empty() && has_words(words, key)) return 10 + key.size();
  if (is_apb ? (is_pclk && key.empty()) || key == Words{"apb"} : key == Words{"axi"}) return 3;
  if (!key.empty() || is_pclk) return 0;
  return has_word(words_of(clock.name), {"aclk", "ap"}) ? 2 : 1;
}

}  // namespace

bool is_clock(const Pin& pin) {
  if (!is_single_input(pin)) return false;
  if (pin.use != Pin::Use::Unknown) return pin.use == Pin::Use::Clock;
  const Words words = stems_of(pin);
  return std::ranges::any_of(words, is_clock_word) && !has_qualifier(words) &&
         !is_named_reset(pin) && !is_clock_enable(pin);
}

std::optional<bool> reset_sense(const Pin& pin, const std::vector<Pin>& pins) {
  if (!is_single_input(pin) || pin.use == Pin::Use::Clock) return std::nullopt;
  if (pin.use != Pin::Use::Unknown) return pin.use == Pin::Use::LowReset;
  if (!is_named_reset(pin)) return std::nullopt;
  // Beside `rst_a`, `rst_b` is the reset of side B.
  const bool has_sides = std::ranges::any_of(pins, [&](const Pin& other) {
    return difference(words_of(pin.name), words_of(other.name)) == Words{"b", "a"};
  });
  const auto says_low = [](const std::string& word) { return sense_of_word(word).value_or(false); };
  if (std::ranges::any_of(stems_of(pin), says_low)) return true;
  // Before the reset's own word, a letter more often names a part, as in `x_reset`.
  Words words = words_of(pin.name);
  const bool has_n = has_word(words, {"n"});
  words.erase(words.begin(), std::ranges::find_if(words, [](const std::string& word) {
                return word.find("rst") != std::string::npos ||
                       word.find("reset") != std::string::npos;
              }));
  return has_n ||
         has_word(words,
                  {"n0", "n1", "n2", "n3", "ni", "l", "low", "neg", "bar", "an", "na", "x"}) ||
         (has_word(words, {"b"}) && !has_sides);
}

bool names_clock_or_reset(const Pin& pin) {
  return pin.bits == 1 &&
         (is_named_reset(pin) || std::ranges::any_of(stems_of(pin), is_clock_word));
}

bool is_clock_enable(const Pin& pin) {
  const Words words = stems_of(pin);
  return is_single_input(pin) && !has_word(words, {"test", "scan", "dft"}) &&
         (has_word(words, {"ce", "cke", "clken", "aclken", "pclken", "clkena", "clkenable"}) ||
          (std::ranges::any_of(words, is_clock_word) && has_word(words, {"en", "ena", "enable"})));
}

bool is_named_active_low(const Pin& pin) {
  return has_word(stems_of(pin), {"n", "no", "ni", "irqn", "nirq", "intn", "nint", "intrn"});
}

IsInterrupt is_interrupt(const Pin& pin) {
  const Words words = stems_of(pin);
  if (pin.is_input ||
      has_word(words, {"src", "source", "ctx", "context", "id", "num", "number", "code", "count",
                       "cnt", "data", "addr", "cause", "mask", "en", "enable", "ack", "type"}))
    return IsInterrupt::No;
  const bool is_plain = std::ranges::all_of(words, [](const std::string& word) {
    return is_one_of(word, {"int", "ints", "o", "out", "n", "req", ""});
  });
  const auto is_sure = [](const std::string& word) {
    return word.ends_with("irq") || word.starts_with("irq") || word.starts_with("interrupt") ||
           word.ends_with("interrupt") || is_one_of(word, {"intr", "intrs", "introut", "intrn"});
  };
  if (std::ranges::any_of(words, is_sure) ||
      (has_word(words, {"int", "ints", "intn", "nint"}) && (pin.bits == 1 || is_plain)))
    return IsInterrupt::Surely;
  return pin.bits == 1 && has_word(words, {"done", "error", "err"}) ? IsInterrupt::Perhaps
                                                                    : IsInterrupt::No;
}

bool acknowledges(const Pin& input, const Pin& interrupt) {
  Words words = words_of(input.name);
  return input.is_input && input.bits == interrupt.bits && std::erase(words, "ack") != 0 &&
         distance(words, words_of(interrupt.name));
}

std::optional<std::size_t> clock_of(const psl::AxiPort& port, const std::vector<Pin>& clocks) {
  std::vector<std::size_t> fits;
  fits.reserve(clocks.size());
  for (const Pin& clock : clocks) fits.push_back(fit(clock, port));
  const auto best = std::ranges::max_element(fits);
  if (std::ranges::count(fits, *best) > 1) return std::nullopt;
  return best - fits.begin();
}

}  // namespace caper::tool::build
