#include "tools/lib/build/cpp/frame_temporaries.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {
namespace {

struct Temporary {
  std::string_view declaration;
  bool has_effects = false;
  bool is_destroyed = false;
  bool is_copied = false;
  bool is_in_branch = false;
};

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The dump's other < follow no name.
std::string without_template_arguments(std::string_view line) {
  std::string plain;
  int depth = 0;
  for (const char letter : line) {
    const bool follows_name =
        !plain.empty() && plain.back() != ' ' && plain.back() != '<' && plain.back() != '(';
    if (letter == '<' && (depth != 0 || (follows_name && !plain.ends_with("operator")))) ++depth;
    if (depth == 0 && (letter != ' ' || !plain.ends_with("operator"))) plain += letter;
    if (letter == '>' && depth != 0) --depth;
  }
  return plain;
}

bool is_known_to_be_pure(std::string_view function) {
  return std::ranges::any_of(
      std::array{"caper::HostPtr::", "caper::operator", "caper::afu::Record::operator[]",
                 "std::span::", "std::array::", "std::min", "std::max", "std::vector::size",
                 "std::vector::operator[]"},
      [function](const char* start) { return function.starts_with(start); });
}

/// Whether evaluating it needlessly could be noticed. A call is written `name (arguments)`.
bool has_effects(std::string_view value, std::string_view declaration) {
  if (holds(value, "aggr_init_expr")) {
    return !holds(declaration, " HostPtr ") && !holds(declaration, " Rows ") &&
           !holds(declaration, " span ");
  }
  for (std::size_t at = 0; (at = value.find(' ', at + 1)) != std::string_view::npos;) {
    const std::string_view rest = value.substr(at + 1);
    const bool divides = rest.starts_with("/ ") || rest.starts_with("% ");
    if (rest.starts_with("= ") || (divides && rest.find_first_of("123456789") != 2)) return true;
    const std::size_t start = value.find_last_of(" (&*!<", at - 1) + 1;
    const std::string_view word = value.substr(start, at - start);
    const bool is_name =
        !word.empty() &&
        (std::isalpha(static_cast<unsigned char>(word[0])) != 0 || word[0] == '_') &&
        !word.ends_with(')') && !word.ends_with(',');
    if (rest.starts_with('(') && is_name && !is_known_to_be_pure(word)) return true;
  }
  return holds(value, "++") || holds(value, "--") || holds(value, "operator() (");
}

/// Whether what follows `before` is evaluated only if a condition says so.
bool ends_in_branch(std::string_view before) {
  std::vector<bool> levels{false};
  for (; !before.empty(); before.remove_prefix(1)) {
    if (before.starts_with(" ? ") || before.starts_with(" && ") || before.starts_with(" || "))
      levels.back() = true;
    if (before.starts_with(',')) levels.back() = false;
    if (before.starts_with('(') || before.starts_with('{')) levels.push_back(false);
    if ((before.starts_with(')') || before.starts_with('}')) && levels.size() > 1)
      levels.pop_back();
  }
  return std::ranges::count(levels, true) != 0;
}

using Temporaries = std::map<std::string, Temporary, std::less<>>;

void note_use(Temporary& temporary, std::string_view before, std::string_view after) {
  if (before.ends_with('(') && after.starts_with(" = ")) {
    temporary.has_effects = has_effects(after.substr(2), temporary.declaration);
    return;
  }
  temporary.is_destroyed |= before.ends_with('&') && holds(before, "::~");
  temporary.is_in_branch |= ends_in_branch(before);
  temporary.is_copied |=
      !after.starts_with('.') && !after.starts_with(" = ") &&
      (before.ends_with("= ") || before.ends_with('=') || before.ends_with("? ") ||
       before.ends_with(": ") || (before.ends_with(", ") && after.starts_with('>')));
}

/// A temporary is named D.1234, and declared as `TYPE D.1234 [value-expr: frame_ptr->D.1234_2_3];`.
Temporaries read_temporaries(std::string_view dump) {
  Temporaries temporaries;
  bool in_coroutine = false;
  while (!dump.empty()) {
    const std::string_view whole = take_line(dump);
    if (whole.starts_with(";; Function")) in_coroutine = holds(whole, ".Frame");
    if (!in_coroutine || !holds(whole, "D.")) continue;
    const std::string plain = without_template_arguments(whole);
    const std::string_view line = plain;
    for (std::size_t at = 0, end = 0; (at = line.find("D.", end)) != std::string_view::npos;) {
      end = std::min(line.find_first_not_of("0123456789", at + 2), line.size());
      const std::string_view name = line.substr(at, end - at);
      if (line.substr(end).starts_with(" [value-expr: frame_ptr->D.")) {
        temporaries[std::string(name)].declaration = whole;
        break;
      }
      const auto known = temporaries.find(name);
      if (known != temporaries.end()) note_use(known->second, line.substr(0, at), line.substr(end));
    }
  }
  return temporaries;
}

/// A temporary is declared just before its statement, in which only the await's own calls have the
/// right `[FILE:LINE:COLUMN] `. Code that is never called is not there.
void add_location(std::vector<std::string>& locations, std::string_view gimple,
                  const std::string& name) {
  const std::size_t call = gimple.find("await_ready (", gimple.find("frame_ptr->" + name + "_"));
  if (call == std::string_view::npos) return;
  const std::size_t start = gimple.find('[', gimple.rfind('\n', call)) + 1;
  const std::string location(
      gimple.substr(start, gimple.rfind(':', gimple.find("] ", start)) - start));
  if (std::ranges::count(locations, location) == 0) locations.push_back(location);
}

}  // namespace

BadTemporaries find_bad_temporaries(std::string_view original, std::string_view gimple) {
  BadTemporaries bad;
  for (const auto& [name, temporary] : read_temporaries(original)) {
    if (temporary.is_copied && temporary.is_destroyed) {
      add_location(bad.copied, gimple, name);
    } else if (temporary.is_in_branch && temporary.has_effects) {
      add_location(bad.made_early, gimple, name);
    }
  }
  return bad;
}

}  // namespace caper::tool::build
