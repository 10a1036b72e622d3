// Where a coroutine's frame lies, and how it is entered.
#include <caper/afu/task.hpp>
#include <cstdint>
#include <new>

namespace caper::afu::detail {
namespace {

/// Lies just before a frame.
struct Header {
  void* block;
  Frame* promise;
};

static_assert(sizeof(Header) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);

/// What a coroutine_handle points to, with GCC and Clang.
struct FrameFunctions {
  void (*resume)(void* start);
  void (*destroy)(void* start);
};

Header& header_of(void* start) { return static_cast<Header*>(start)[-1]; }

void* aligned_down(void* address) {
  return static_cast<std::byte*>(address) -
         reinterpret_cast<std::uintptr_t>(address) % Frame::kAlignment;
}

}  // namespace

// By hand, as an aligned allocation takes several times as long as a plain one.
[[gnu::noinline]] void* Frame::operator new(std::size_t bytes) {
  auto* block = static_cast<std::byte*>(::operator new(bytes + kAlignment));
  void* start = aligned_down(block + kAlignment);
  new (&header_of(start)) Header{block, nullptr};
  return start;
}

[[gnu::noinline]] void Frame::operator delete(void* frame) {
  ::operator delete(header_of(frame).block);
}

void Frame::begin(std::coroutine_handle<> from_promise) {
  self = from_promise;
  scheduler = current_scheduler();
  header_of(aligned_down(self.address())).promise = this;
}

Frame& Frame::of(std::coroutine_handle<> suspended) {
  return *header_of(suspended.address()).promise;
}

void Frame::resume() const {
  void* start = aligned_down(self.address());
  start == self.address() ? self.resume()
                          : static_cast<FrameFunctions*>(self.address())->resume(start);
}

void Frame::destroy() const {
  void* start = aligned_down(self.address());
  start == self.address() ? self.destroy()
                          : static_cast<FrameFunctions*>(self.address())->destroy(start);
}

}  // namespace caper::afu::detail
