#include "tools/lib/build/cpp/coroutine_check.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "tools/lib/build/cpp/await_forms.hpp"
#include "tools/lib/build/cpp/frame_temporaries.hpp"
#include "tools/lib/build/toolchain.hpp"

namespace caper::tool::build {
namespace {

constexpr const char* kProbe = R"(#include <coroutine>
#include <cstdio>
int count = 0;
struct Yes : std::suspend_never {
  bool await_ready() { return ++count; }
  bool await_resume() { return true; }
};
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(bool) {}
    void unhandled_exception() {}
  };
};
struct Counted {
  Counted(int) { ++count; }
  ~Counted() { --count; }
};
struct Holder { Counted member; };
template <typename T> std::suspend_never take(const T&) { return {}; }
int same(const int& value) { return value; }
Task branches(bool no) {
  int sum = 0;
  sum += no ? co_await Yes() : 0;
  if (no && co_await Yes() && no) ++sum;
  while (no && co_await Yes()) break;
  co_return !no || co_await Yes();
}
Task continues() {
  count = -2;
  do {
    if (++count == 5) break;
    continue;
  } while (!co_await Yes());
  co_return true;
}
Task temporaries(bool no) {
  co_await take(Holder{1});
  co_await take(no ? same(count += 10) + same(+(count += 10)) : 0);
  co_return true;
}
void tell(const char* fault) {
  if (count != 0) std::puts(fault);
  count = 0;
}
int main() {
  branches(false), tell("branches");
  continues(), tell("continues");
#ifndef __clang__
  temporaries(false), tell("temporaries");
#endif
}
)";

std::string probe_faults(Arguments command, const BuildDirectory& directory) {
  const std::string program = directory.path() / "probe";
  write_file(program + ".cpp", kProbe);
  const std::string name = command.front();
  append(command, {"-std=c++20", "-w", "-o", program, program + ".cpp"});
  ProcessResult outcome = directory.run(command);
  if (outcome.ok) outcome = directory.run({program});
  std::string_view errors = outcome.errors;
  if (!outcome.ok)
    refuse("{} can't build a program with C++20 coroutines: {}", name, take_line(errors));
  return outcome.output;
}

}  // namespace

CoroutineCheck::CoroutineCheck(Arguments compiler, const std::string& identity,
                               const BuildDirectory& directory)
    : compiler_(std::move(compiler)) {
  const std::string key = content_hash(identity + kProbe);
  const auto kept = look_up_key(key);
  faults_ = kept ? read_file(kept->at(0)) : probe_faults(compiler_, directory);
  if (!kept) store_key(key, {store_artifact(faults_, ".probe")});
}

void CoroutineCheck::refuse_any(std::vector<std::string> locations, std::string_view fault) const {
  constexpr std::size_t kLocationsShown = 10;
  if (locations.empty()) return;
  locations.resize(std::min(locations.size(), kLocationsShown));
  refuse("{}: {} {}, or use another compiler, as with CXX=clang++", fmt::join(locations, ", "),
         compiler_.front(), fault);
}

void CoroutineCheck::check_source(std::string_view preprocessed) const {
  if (const Arguments locations = tasks_of_temporary_lambdas(preprocessed); !locations.empty()) {
    refuse(
        "{}: this lambda and its captures are gone before its task is done; pass them as arguments "
        "instead",
        locations[0]);
  }
  if (faults_.find("branches") != std::string::npos) {
    refuse_any(conditional_awaits(preprocessed),
               "may run a co_await after ?, && or || even when that branch is not taken; write an "
               "`if` instead");
  }
  if (faults_.find("continues") != std::string::npos) {
    refuse_any(continues_before_awaits(preprocessed),
               "skips the condition of a `do` loop at this `continue`, as it has a co_await; write "
               "a `while` loop instead");
  }
}

Arguments CoroutineCheck::dump_flags(const std::string& stem) const {
  if (faults_.find("temporaries") == std::string::npos) return {};
  return {"-fdump-tree-original=" + stem + ".original",
          "-fdump-tree-gimple-lineno=" + stem + ".gimple"};
}

void CoroutineCheck::check_dumps(const std::string& stem) const {
  // A source without functions has none.
  if (!fs::exists(stem + ".gimple")) return;
  const BadTemporaries bad =
      find_bad_temporaries(read_file(stem + ".original"), read_file(stem + ".gimple"));
  refuse_any(bad.copied,
             "destroys a temporary twice if it is in a braced struct, a lambda's captures or a ?:, "
             "in a statement with a co_await; make that a variable first");
  refuse_any(bad.made_early,
             "evaluates a temporary after ?, && or || even when that branch is not taken, in a "
             "statement with a co_await; make that a variable first");
}

int run_checked_compiler(const Arguments& command) {
  const char* driver = std::getenv("COLLECT_GCC");
  if (command.empty() || driver == nullptr) refuse("this command is for g++'s -wrapper");
  const auto output = std::ranges::find(command, "-o");
  if (fs::path(command[0]).filename() != "cc1plus" || std::ranges::count(command, "-E") != 0 ||
      command.end() - output < 2) {
    ::execvp(command[0].c_str(), to_argv(command).data());
    refuse("can't run {}: {}", command[0], errno_text(errno));
  }
  const BuildDirectory directory;
  const CoroutineCheck check({driver}, compiler_identity({driver}, directory), directory);
  Arguments preprocessing(command.begin(), output);
  preprocessing.insert(preprocessing.end(), output + 2, command.end());
  preprocessing.emplace_back("-E");
  check.check_source(directory.run(preprocessing).output);

  const std::string stem = directory.path() / "dump";
  Arguments compiling = command;
  append(compiling, check.dump_flags(stem));
  const ProcessResult outcome = directory.run(compiling);
  fmt::print(stderr, "{}", outcome.errors);
  if (outcome.ok) check.check_dumps(stem);
  fmt::print("{}", outcome.output);
  return outcome.ok ? 0 : 1;
}

}  // namespace caper::tool::build
