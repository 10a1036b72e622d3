#include "host/runtime/call_stack.hpp"
#include "host/base/files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <span>

#include "host/base/unique_fd.hpp"
#include "host/memory/guard.hpp"

namespace caper::runtime {
namespace {

struct Addresses {
  std::array<std::uintptr_t, 48> all{};
  std::size_t count = 0;
};

void unwind(void* addresses) {
  const auto note = [](_Unwind_Context* frame, void* argument) {
    auto& found = *static_cast<Addresses*>(argument);
    int is_exact = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
    // A return address may be on the line after its call.
    found.all[found.count++] = address - (is_exact != 0 ? 0 : 1);
    return found.count < found.all.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(note, addresses);
}

Dl_info object_at(std::uintptr_t address) {
  Dl_info object{};
  ::dladdr(reinterpret_cast<void*>(address), &object);
  return object;
}

bool is_of_system(std::string_view path) {
  return path.starts_with("/lib") || path.starts_with("/usr/lib") ||
         path.starts_with("/usr/include/");
}

bool is_users_line(std::string_view place) {
  constexpr std::array kLibraries{"/include/c++/", "/include/caper/", "/afu/kit/", "/verilator/"};
  const auto is_in = [place](const char* folder) { return place.find(folder) != place.npos; };
  return !place.starts_with("??") && !place.ends_with(":?") && !place.ends_with(":0") &&
         !is_of_system(place) && std::ranges::none_of(kLibraries, is_in);
}

pid_t start_addr2line(const char* file, const instrument::Calls& calls, int output) {
  std::array<std::array<char, 12>, std::tuple_size_v<instrument::Calls>> numbers{};
  std::array<const char*, numbers.size() + 4> words{"addr2line", "-Cfie", file};
  for (std::size_t i = 0; i < calls.size() && calls[i] != 0; ++i) {
    fmt::format_to(numbers[i].data(), "{:#x}", calls[i]);
    words[3 + i] = numbers[i].data();
  }
  // Without DEBUGINFOD_URLS, above all.
  std::array<char*, 1> environment{};
  // Both fork and the file actions of posix_spawn take malloc's locks.
  // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions)
  const pid_t child = ::vfork();
  if (child != 0) return child;
  ::dup2(output, STDOUT_FILENO);
  ::close(STDERR_FILENO);
  ::execvpe(words[0], const_cast<char**>(words.data()), environment.data());
  ::_exit(1);
  // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
}

/// Two lines for each call and for each that is inlined there: the function, and FILE:LINE.
std::string_view look_up(const char* file, const instrument::Calls& calls, std::span<char> buffer) {
  std::array<int, 2> ends{};
  if (calls[0] == 0 || ::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  UniqueFd answer(ends[0]);
  const pid_t child = start_addr2line(file, calls, UniqueFd(ends[1]).get());
  std::size_t size = 0;
  for (ssize_t got = 1; got > 0; size += static_cast<std::size_t>(std::max<ssize_t>(got, 0))) {
    got = ::read(answer.get(), buffer.data() + size, buffer.size() - size);
  }
  answer = {};
  if (child > 0) ::waitpid(child, nullptr, 0);
  return {buffer.data(), size};
}

/// False, with nothing added, if it finds no line and `or_function` isn't set.
bool add_place(const char* file, const instrument::Calls& calls, bool or_function,
               ShortText& text) {
  std::array<char, 32768> buffer;
  std::string_view answer = look_up(file, calls, buffer);
  const std::string_view function = answer.substr(0, answer.find('\n'));
  while (!answer.empty()) {
    take_line(answer);
    std::string_view place = take_line(answer);
    place = place.substr(0, place.find(" (discriminator"));
    if (place.empty() || !is_users_line(place)) continue;
    text.add(", at {}", place);
    return true;
  }
  if (!or_function || calls[0] == 0) return false;
  if (function.empty() || function == "??") {
    text.add(", at {}+{:#x}", file, calls[0]);
  } else {
    text.add(", in {:.200}", function);
  }
  return true;
}

}  // namespace

CallStack::CallStack(const psl::Module& module) {
  Addresses addresses;
  // The stack may be overwritten.
  memory::guard::run(unwind, &addresses);
  const void* module_base = object_at(reinterpret_cast<std::uintptr_t>(module.create)).dli_fbase;
  const void* own_base = object_at(reinterpret_cast<std::uintptr_t>(&unwind)).dli_fbase;
  for (const std::uintptr_t address : std::span(addresses.all).first(addresses.count)) {
    const Dl_info found = object_at(address);
    if (found.dli_fname == nullptr || found.dli_fbase == own_base) continue;
    const bool in_module = found.dli_fbase == module_base;
    if (!in_module && (is_in_module() || is_of_system(found.dli_fname))) continue;
    Object& object = in_module ? module_ : library_;
    // Of several libraries, the one that the module has called.
    if (object.file != found.dli_fname) object = {.file = found.dli_fname};
    if (auto* free = std::ranges::find(object.calls, 0U); free != object.calls.end()) {
      *free =
          static_cast<std::uint32_t>(address - reinterpret_cast<std::uintptr_t>(found.dli_fbase));
    }
  }
}

void CallStack::describe(ShortText& text) const {
  if (add_place(library_.file, library_.calls, false, text)) return;
  describe_calls(module_.file, module_.calls, text);
}

void describe_calls(const char* file, const instrument::Calls& calls, ShortText& text) {
  add_place(file, calls, true, text);
}

}  // namespace caper::runtime
