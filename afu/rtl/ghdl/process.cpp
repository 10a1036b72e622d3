#include "afu/rtl/ghdl/process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <vector>

namespace caper::rtl::ghdl {
namespace {

/// One word of the shell's, with a space before it.
std::string word(std::string_view text) {
  std::string quoted = " '";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

/// The shell outlasts GHDL, to say how it ended and to clear up after a program that was killed.
std::string script_for(const Description& design, const std::string& directory,
                       const std::string& wave) {
  std::string flags = word("--workdir=" + directory) + word("-P" + directory);
  for (const char* flag : design.analysis_flags) flags += word(flag);
  const auto in_library = [&](std::string_view library) {
    return flags + word("--work=" + std::string(library));
  };
  std::string script = "trap '' HUP INT PIPE TERM\nexport GHDL_BACKEND=mcode\n{ true";
  for (std::size_t i = 0; i < design.sources.size(); ++i) {
    const std::string_view library = design.sources[i].library;
    if (i == 0 || library != design.sources[i - 1].library)
      script += " && ghdl -i" + in_library(library);
    script += word(copy_name(directory, i));
  }
  const std::string bench = in_library(design.sources.back().library) + word(kBench);
  script += " && ghdl -m" + bench + " && ghdl -r" + bench;
  if (!wave.empty()) script += " -gcaper_has_wave=true" + word("--fst=" + wave);
  if (!wave.empty() && !design.wave_signals.empty())
    script += word("--read-wave-opt=" + directory + "/signals");
  script += " --unbuffered --assert-level=none";
  for (const char* flag : design.run_flags) script += word(flag);
  return script + "\nprintf '\\nexit status %s\\n' $?; command -p rm -rf" + word(directory) +
         "; }\n";
}

void write_file(const std::string& path, std::string_view text) {
  Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)).write(text);
}

std::filesystem::path temporary_directory() {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::temp_directory_path(error);
  if (error) throw std::system_error(error, "GHDL needs a temporary directory; check TMPDIR");
  return std::filesystem::absolute(path);
}

struct Launch {
  std::array<const char*, 3> arguments;
  std::vector<const char*> environment;
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  int error;
};

/// It shares the program's memory, while the thread that made it stands still.
[[gnu::no_sanitize("address", "thread")]] int start_and_leave(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  pid_t unused = 0;
  launch.error = ::posix_spawn(&unused, launch.arguments[0], &launch.files, &launch.attributes,
                               const_cast<char**>(launch.arguments.data()),
                               const_cast<char**>(launch.environment.data()));
  return 0;
}

// glibc's own name for clone(), which the sanitizers would take for a fork.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);  // NOLINT(*-reserved-identifier)

/// Through a process in between, which ends without a signal and so is hidden from wait().
void start_orphan(const std::string& script, const std::array<int, kPresenceFd + 1>& files) {
  Launch launch{{"/bin/sh", script.c_str(), nullptr}, {}, {}, {}, 0};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD="))
      launch.environment.push_back(*variable);
  }
  launch.environment.push_back(nullptr);
  ::posix_spawn_file_actions_init(&launch.files);
  for (std::size_t fd = 0; fd < files.size(); ++fd)
    ::posix_spawn_file_actions_adddup2(&launch.files, files[fd], static_cast<int>(fd));
  ::posix_spawn_file_actions_addclosefrom_np(&launch.files, kPresenceFd + 1);
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  sigemptyset(&mask);
  ::posix_spawnattr_init(&launch.attributes);
  ::posix_spawnattr_setsigmask(&launch.attributes, &mask);
  ::posix_spawnattr_setsigdefault(&launch.attributes, &all);
  ::posix_spawnattr_setflags(&launch.attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::max_align_t> stack(8192);
  ::pthread_sigmask(SIG_SETMASK, &all, &mask);
  const pid_t between =
      __clone(start_and_leave, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
  if (between < 0) launch.error = errno;
  if (between > 0) ::waitpid(between, nullptr, static_cast<int>(__WCLONE));
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  ::posix_spawnattr_destroy(&launch.attributes);
  ::posix_spawn_file_actions_destroy(&launch.files);
  errno = launch.error;
  require(launch.error == 0, "can't start GHDL");
}

}  // namespace

Process::Process(const Description& design, int channel, int log, const std::string& wave)
    : directory_(temporary_directory() / "caper-ghdl-XXXXXX") {
  flock lock{};
  lock.l_type = F_WRLCK;
  require(::fcntl(lifeline_.get(), F_SETLK, &lock) == 0, "can't lock a file for GHDL");
  std::array<int, 2> ends{};
  require(::pipe2(ends.data(), O_CLOEXEC) == 0, "can't make a pipe for GHDL");
  presence_ = Descriptor(ends[0]);
  const Descriptor present(ends[1]);
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor plugin = Descriptor::in_memory();
  plugin.write(design.plugin);

  require(::mkdtemp(directory_.data()) != nullptr, "can't make a temporary directory for GHDL");
  try {
    for (std::size_t i = 0; i < design.sources.size(); ++i)
      write_file(copy_name(directory_, i), design.sources[i].text);
    write_file(directory_ + "/signals", design.wave_signals);
    write_file(directory_ + "/run", script_for(design, directory_, wave));
    start_orphan(directory_ + "/run",
                 {nothing.get(), log, log, channel, lifeline_.get(), plugin.get(), present.get()});
  } catch (...) {
    remove_directory();
    throw;
  }
}

Process::~Process() {
  constexpr int kMillisecondsToEnd = 10'000;
  lifeline_ = {};
  std::ignore = ends_within(kMillisecondsToEnd);
}

bool Process::ends_within(int milliseconds) const {
  pollfd closed{.fd = presence_.get(), .events = POLLIN, .revents = 0};
  return TEMP_FAILURE_RETRY(::poll(&closed, 1, milliseconds)) > 0;
}

void Process::remove_directory() const {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

}  // namespace caper::rtl::ghdl
