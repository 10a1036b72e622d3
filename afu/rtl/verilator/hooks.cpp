#include "afu/rtl/verilator/hooks.hpp"

#include <verilated.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <list>
#include <stdexcept>
#include <string>
#include <string_view>

#include "afu/rtl/printing.hpp"

namespace caper::rtl {
namespace {

thread_local std::string last_text;
thread_local std::uint64_t repeats = 0;
thread_local bool stops_excused = false;
constexpr int kLineOfOwnFailure = -1;

std::string place(const char* file, int line) {
  if (file == nullptr || *file == '\0') return {};
  return std::string(" at ") + file + ":" + std::to_string(line);
}

/// The message of the $fatal, $error or assertion that has just been printed, if there was one.
std::string last_complaint() {
  const std::size_t start = std::min(last_text.find("%Error"), last_text.find("%Fatal"));
  if (start == std::string::npos) return {};
  return last_text.substr(start, last_text.find('\n', start) - start);
}

}  // namespace

void flush_repeats() { end_repeats(repeats); }

void fail(const char* message) {
  // Verilator keeps only the pointer.
  thread_local std::list<std::string> messages;
  VL_FATAL_MT("", kLineOfOwnFailure, "", messages.emplace_back(message).c_str());
}

void excuse_stops(bool on) { stops_excused = on; }

int print_list(const char* format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const int length = std::vsnprintf(nullptr, 0, format, again);
  va_end(again);
  if (length <= 0) return length;
  std::string text(static_cast<std::size_t>(length), '\0');
  std::vsnprintf(text.data(), text.size() + 1, format, arguments);

  if (text != last_text || text.back() != '\n') flush_repeats();
  if (++repeats <= kRepeatsShown) write_stderr(text);
  last_text = std::move(text);
  return length;
}

int print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = print_list(format, arguments);
  va_end(arguments);
  return length;
}

}  // namespace caper::rtl

// These throw because Verilator's generated code does not expect them to return.

void vl_finish(const char* file, int line, const char* /*scope*/) {
  if (caper::rtl::stops_excused) return;
  throw std::runtime_error("the RTL called $finish" + caper::rtl::place(file, line));
}

void vl_stop(const char* file, int line, const char* /*scope*/) {
  if (caper::rtl::stops_excused) return;
  const std::string complaint = caper::rtl::last_complaint();
  if (!complaint.empty()) throw std::runtime_error("the RTL failed: " + complaint);
  throw std::runtime_error("the RTL called $stop or $fatal" + caper::rtl::place(file, line));
}

void vl_fatal(const char* file, int line, const char* /*scope*/, const char* message) {
  if (line == caper::rtl::kLineOfOwnFailure) throw std::runtime_error(message);
  throw std::runtime_error("Verilator gave up" + caper::rtl::place(file, line) + ": " + message);
}
