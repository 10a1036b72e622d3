#include "tools/lib/sweep/provenance.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "tools/lib/build/cache.hpp"
#include "tools/lib/sweep/inputs.hpp"
#include "tools/lib/sweep/json_words.hpp"

namespace caper::tool::sweep {
namespace {

using Fingerprints = std::map<std::string, std::string>;

/// These say only in which terminal, login or batch job a command runs.
bool is_of_session(std::string_view name) {
  static const Arguments names = split_at_spaces(
      "_ COLORTERM DBUS_SESSION_BUS_ADDRESS DISPLAY GPG_TTY HOSTNAME INVOCATION_ID JOURNAL_STREAM "
      "OLDPWD PWD SESSION_MANAGER SHLVL STY SYSTEMD_EXEC_PID TERM TERMCAP TMPDIR TMUX TMUX_PANE "
      "WAYLAND_DISPLAY WINDOWID XAUTHORITY XDG_SEAT XDG_VTNR PARALLEL_PID PARALLEL_SEQ "
      "PARALLEL_JOBSLOT PARALLEL_TMP");
  static const Arguments prefixes = split_at_spaces(
      "GNOME_TERMINAL_ KITTY_ KONSOLE_ LSB_ PBS_ SLURM_ SLURMD_ SSH_ TERM_PROGRAM TERM_SESSION "
      "VSCODE_ VTE_ XDG_SESSION_");
  return std::ranges::count(names, name) != 0 ||
         std::ranges::any_of(prefixes, [name](const auto& one) { return name.starts_with(one); });
}

Fingerprints environment_now() {
  Fingerprints variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (!is_of_session(name)) variables.emplace(name, build::content_hash(text));
  }
  return variables;
}

/// A folder's is that of the names in it.
std::string entry_fingerprint(const fs::path& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return fingerprint_of(path);
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, unreadable)) {
    names.insert(entry.path().filename());
  }
  std::string listing;
  for (const std::string& name : names) listing += name + '/';
  return build::content_hash(listing);
}

fs::path resolved(const fs::path& path) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(path / "", unreadable);
  return (unreadable || real.empty() ? path / "" : real / "").parent_path();
}

bool is_kernels(const std::string& path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/"));
}

Fingerprints files_read(const Folder& folder, const OpenedFiles& opened) {
  const std::map<fs::path, OpenedFiles::Use> uses = opened.all();
  const auto has_changed = [](const fs::path& file, const OpenedFiles::Use& use) {
    return stamp_of(file) != use.first_stamp;
  };
  // What a run writes is no input of it, nor is the list of names in a folder where files come and
  // go for other reasons.
  std::set<fs::path> left_out{fs::current_path(), folder.root()};
  for (const auto& [file, use] : uses) {
    if (!use.writes && !(use.may_write && has_changed(file, use))) continue;
    left_out.insert({resolved(file), resolved(file).parent_path()});
  }
  Fingerprints files;
  for (const auto& [file, use] : uses) {
    const fs::path real = resolved(file);
    if (is_kernels(file) || is_kernels(real / "") || left_out.contains(real) ||
        real.string().starts_with((folder.points() / "").string())) {
      continue;
    }
    const std::string fingerprint = entry_fingerprint(file);
    std::error_code ignored;
    const bool is_unsure = fs::is_regular_file(file, ignored) && has_changed(file, use);
    files[file] = is_unsure ? "changed during the run" : fingerprint;
  }
  return files;
}

nlohmann::json to_pairs(const Fingerprints& fingerprints) {
  nlohmann::json pairs = nlohmann::json::array();
  for (const auto& [name, value] : fingerprints) pairs.push_back(from_words({name, value}));
  return pairs;
}

Fingerprints from_pairs(const nlohmann::json& pairs) {
  Fingerprints fingerprints;
  for (const nlohmann::json& pair : pairs) fingerprints[to_word(pair.at(0))] = pair.at(1);
  return fingerprints;
}

struct Provenance {
  std::string statistics;
  Fingerprints environment;
  Fingerprints files;
};

/// The file is a hash of the rest of it, a line feed, and JSON.
std::optional<Provenance> read_provenance(const fs::path& file) {
  try {
    const std::string text = read_file(file);
    std::string_view body = text;
    if (const std::string_view hash = take_line(body); hash != build::content_hash(body)) return {};
    const auto record = nlohmann::json::parse(body);
    return Provenance{record.at("statistics"), from_pairs(record.at("environment")),
                      from_pairs(record.at("files"))};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

void record_provenance(const Folder& folder, const Point& point, const OpenedFiles& opened,
                       const fs::path& draft) {
  const std::string body = nlohmann::json{{"statistics", fingerprint_of(draft)},
                                          {"environment", to_pairs(environment_now())},
                                          {"files", to_pairs(files_read(folder, opened))}}
                               .dump();
  // A password could be guessed from its hash.
  NewFile file(folder.provenance(point), 0600);
  file.write(build::content_hash(body) + "\n" + body);
  file.commit();
}

bool is_damaged(const Folder& folder, const Point& point) {
  const std::optional<Provenance> record = read_provenance(folder.provenance(point));
  return record && record->statistics != fingerprint_of(folder.statistics(point));
}

std::string StalenessCheck::why_stale(const Folder& folder, const Point& point) {
  const std::optional<Provenance> record = read_provenance(folder.provenance(point));
  if (!record) return "the record of what went into a result is missing or damaged";
  std::vector<std::pair<std::string, std::string>> variables;
  std::ranges::set_symmetric_difference(record->environment, environment_now(),
                                        std::back_inserter(variables));
  if (!variables.empty()) return "the environment variable " + variables[0].first + " has changed";
  for (const auto& [file, fingerprint] : record->files) {
    const auto [known, is_new] = fingerprints_.try_emplace(file);
    if (is_new) known->second = entry_fingerprint(file);
    if (known->second != fingerprint) return file + " has changed";
  }
  return {};
}

}  // namespace caper::tool::sweep
