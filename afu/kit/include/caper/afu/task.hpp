// An AFU's concurrent activities. Include <caper/afu.hpp>, which says what runs on which thread.
#pragma once

#include <array>
#include <concepts>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <utility>

namespace caper::afu {

template <typename T>
class Task;

namespace detail {

/// A place in a circular list, or the list itself. It leaves the list when it is destroyed.
class ListNode {
 public:
  ListNode() = default;
  ListNode(const ListNode&) = delete;
  ListNode& operator=(const ListNode&) = delete;
  ~ListNode() { unlink(); }

  [[nodiscard]] bool is_unlinked() const { return next_ == this; }
  [[nodiscard]] ListNode& next() const { return *next_; }

  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }
  void append(ListNode& last) {
    last.unlink();
    last.previous_ = std::exchange(previous_, &last);
    last.previous_->next_ = &last;
    last.next_ = this;
  }

 private:
  ListNode* previous_ = this;
  ListNode* next_ = this;
};

/// Ties a Task or a Pending to the await that has taken its work over, for as long as that lasts.
class AwaitLink {
 public:
  AwaitLink() = default;
  explicit AwaitLink(AwaitLink& owner) {
    if (owner.held()) throw std::logic_error("two tasks await one Task or Pending; use a Signal");
    owner.link_.append(link_);
  }
  AwaitLink(AwaitLink&& other) noexcept { *this = std::move(other); }
  AwaitLink& operator=(AwaitLink&& other) noexcept {
    other.link_.append(link_);
    other.end();
    return *this;
  }
  ~AwaitLink() = default;

  [[nodiscard]] bool held() const { return !link_.is_unlinked(); }
  void end() { link_.unlink(); }

 private:
  ListNode link_;
};

class Scheduler;
Scheduler* current_scheduler() noexcept;

struct Frame;
void end(Frame& frame) noexcept;
void cancel(Frame& frame) noexcept;
void wake_all(ListNode& waiters);

/// Detects some of a task's dangling references. The stack unwinds at every await, so whatever
/// lay there when a task began, such as a temporary, is gone when it resumes.
class DanglingCheck {
 public:
  void add(const volatile void* object);
  /// A lambda that is not `mutable` changes only when another object takes its place.
  void add_captures(std::span<const std::byte> lambda);
  [[nodiscard]] bool is_dangling() const;

 private:
  std::uintptr_t lowest_ = UINTPTR_MAX;  ///< Of those above the stack's top.
  std::span<const std::byte> captures_;
  std::size_t hash_of_captures_ = 0;
};

/// What the scheduler knows of a coroutine.
struct Frame : ListNode {
  struct End : std::suspend_always {
    Frame& frame;
    void await_suspend(std::coroutine_handle<> /*self*/) const noexcept { end(frame); }
  };

  /// Of a task's variables, at most. The compiler itself gives a coroutine only 16.
  static constexpr std::size_t kAlignment = 128;
  static void* operator new(std::size_t bytes);
  static void operator delete(void* frame);

  // If a coroutine has a co_await in a condition and no variable of its own, g++ 12.2 puts fields
  // before those that std::coroutine_handle expects first. These four work even then.
  void begin(std::coroutine_handle<> from_promise);
  static Frame& of(std::coroutine_handle<> suspended);
  void resume() const;
  void destroy() const;

  std::suspend_never initial_suspend() noexcept { return {}; }
  End final_suspend() noexcept { return {{}, *this}; }
  void unhandled_exception() noexcept { error = std::current_exception(); }

  std::coroutine_handle<> self;
  Scheduler* scheduler = nullptr;  ///< Of the context that began it.
  Frame* parent = nullptr;         ///< Awaits this one.
  Frame* child = nullptr;          ///< Is awaited, and owned, by this one.
  std::exception_ptr error;
  DanglingCheck dangling_check;
  const char* file = "";
  unsigned line = 0;
};

template <typename T>
struct TaskResult : Frame {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() {
    if (!value) throw std::logic_error("a Task with a value has ended without co_return");
    return std::move(*value);
  }
  std::optional<T> value;
};

template <>
struct TaskResult<void> : Frame {
  void return_void() {}
  void take() {}
};

template <typename T>
inline constexpr bool kIsCompilerTrusted =
#if defined(__clang__) || __GNUC__ >= 13 || defined(CAPER_COROUTINES_ARE_CHECKED)
    true;
#else
    false;
#endif

template <typename T>
concept LambdaWithCaptures =
    std::is_const_v<T> && !std::is_aggregate_v<T> &&
    !std::is_copy_assignable_v<std::remove_const_t<T>> && requires { &T::operator(); };

/// The promise of a task with these parameters, the first of which may be its object.
template <typename T, typename... Parameters>
struct Promise : Task<T>::promise_type {
  static_assert(kIsCompilerTrusted<T>,
                "g++ 12 miscompiles some coroutines: build this with `caper build`, or with "
                "CMake's caper::afu, which check for that");

  /// Clang leaves a lambda's own object out of the arguments.
  template <typename... Arguments>
  explicit Promise(Arguments&... arguments) {
    [[maybe_unused]] constexpr std::array<bool, sizeof...(Parameters)> kByReference{
        std::is_reference_v<Parameters>...};
    [[maybe_unused]] std::size_t index = sizeof...(Parameters) - sizeof...(Arguments);
    ((track(arguments, kByReference[index], index == 0), ++index), ...);
  }

 private:
  template <typename Argument>
  void track(Argument& argument, [[maybe_unused]] bool by_reference,
             [[maybe_unused]] bool is_first) {
    if constexpr (std::is_object_v<Argument> && requires { sizeof(Argument); }) {
      if constexpr (std::is_empty_v<Argument>) return;
      if (by_reference) this->dangling_check.add(std::addressof(argument));
      if constexpr (LambdaWithCaptures<Argument>) {
        if (by_reference && is_first)
          this->dangling_check.add_captures(std::as_bytes(std::span(&argument, 1)));
      } else if constexpr (std::is_pointer_v<Argument> &&
                           std::is_convertible_v<Argument, const void*>) {
        this->dangling_check.add(argument);
      } else if constexpr (std::ranges::borrowed_range<std::remove_cv_t<Argument>> &&
                           std::ranges::contiguous_range<Argument>) {
        if (!std::ranges::empty(argument)) this->dangling_check.add(std::ranges::data(argument));
      }
    }
  }
};

}  // namespace detail

/// A coroutine that starts when it is called, and runs beside its caller from its first await.
/// Destroying it cancels it at the await where it stands, and runs its destructors. One task may
/// await it, and owns it from then on: that gives its value or its exception, and leaves this
/// empty.
template <typename T = void>
class [[nodiscard("a Task that is dropped is cancelled: co_await it, or keep it")]] Task {
 public:
  struct promise_type : detail::TaskResult<T> {
    Task get_return_object(const char* its_file = __builtin_FILE(),
                           unsigned its_line = __builtin_LINE()) {
      this->file = its_file;
      this->line = its_line;
      this->begin(std::coroutine_handle<promise_type>::from_promise(*this));
      return Task(this);
    }
  };

  /// Awaiting an empty Task<> does nothing.
  Task() = default;
  Task(Task&& other) noexcept
      : frame_(std::exchange(other.frame_, nullptr)), await_link_(std::move(other.await_link_)) {}
  Task& operator=(Task&& other) noexcept {
    Task replaced(std::move(other));
    std::swap(frame_, replaced.frame_);
    await_link_ = std::move(replaced.await_link_);
    return *this;
  }
  ~Task() {
    if (frame_ != nullptr) detail::cancel(*frame_);
  }

  /// Whether awaiting it would not wait.
  [[nodiscard]] bool done() const {
    return frame_ != nullptr ? frame_->self.done() : !await_link_.held();
  }

  auto operator co_await() { return Awaiter(*this); }

 private:
  struct Awaiter {
    explicit Awaiter(Task& task)
        : await_link(task.await_link_), frame(std::exchange(task.frame_, nullptr)) {}

    detail::AwaitLink await_link;
    promise_type* frame;

    [[nodiscard]] bool await_ready() const { return frame == nullptr || frame->self.done(); }
    template <std::derived_from<detail::Frame> Promise>
    void await_suspend(std::coroutine_handle<Promise> parent) const {
      frame->parent = &detail::Frame::of(parent);
      frame->parent->child = frame;
    }
    T await_resume() {
      await_link.end();
      if (frame == nullptr) return detail::TaskResult<T>().take();
      if (frame->parent != nullptr) frame->parent->child = nullptr;
      const Task finished(frame);
      if (frame->error) std::rethrow_exception(std::exchange(frame->error, nullptr));
      return frame->take();
    }
  };

  explicit Task(promise_type* frame) : frame_(frame) {}

  promise_type* frame_ = nullptr;
  detail::AwaitLink await_link_;
};

/// A condition variable for tasks: `while (!ready) co_await signal;`. It takes no modelled time.
class Signal {
 public:
  /// Wakes the tasks that wait now, once the caller has reached its next await.
  void notify() { detail::wake_all(waiters_); }

  auto operator co_await() { return Awaiter{{}, waiters_}; }

 private:
  struct Awaiter : std::suspend_always {
    detail::ListNode& waiters;

    template <std::derived_from<detail::Frame> Promise>
    void await_suspend(std::coroutine_handle<Promise> waiter) const {
      waiters.append(detail::Frame::of(waiter));
    }
  };

  detail::ListNode waiters_;
};

}  // namespace caper::afu

template <typename T, typename... Parameters>
struct std::coroutine_traits<caper::afu::Task<T>, Parameters...> {
  using promise_type = caper::afu::detail::Promise<T, Parameters...>;
};
