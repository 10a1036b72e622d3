#include "host/api/libcxl/boundary.hpp"

#include <atomic>
#include <functional>
#include <new>

namespace caper::cxl {
namespace {

// A program that retries in a loop is told once.
void say_once(std::string_view message) {
  static std::atomic<std::size_t> last_said{0};
  const std::size_t hash = std::hash<std::string_view>{}(message);
  if (!message.empty() && last_said.exchange(hash) != hash) say(message);
}

}  // namespace

void set_errno_from_exception() {
  try {
    throw;
  } catch (const SystemError& error) {
    say_once(error.what());
    errno = error.code();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  } catch (const std::exception& error) {
    say_once(error.what());
    errno = EIO;
  }
}

}  // namespace caper::cxl
