#include "host/libs/xrt/task_queue.hpp"

#include <experimental/xrt_queue.h>

#include <deque>
#include <mutex>
#include <thread>

namespace caper::xrt_support {

struct TaskQueue::Tasks {
  /// Null, and the thread's end, if there is none.
  std::function<void()> take() {
    const std::lock_guard lock(mutex);
    has_thread = !waiting.empty();
    if (!has_thread) return nullptr;
    std::function<void()> task = std::move(waiting.front());
    waiting.pop_front();
    return task;
  }

  std::mutex mutex;
  std::deque<std::function<void()>> waiting;
  bool has_thread = false;
};

TaskQueue::TaskQueue() : tasks_(std::make_shared<Tasks>()) {}

void TaskQueue::add(std::function<void()> task) {
  const std::lock_guard lock(tasks_->mutex);
  if (!tasks_->has_thread) {
    std::thread([tasks = tasks_] {
      while (const std::function<void()> next = tasks->take()) next();
    }).detach();
  }
  tasks_->has_thread = true;
  tasks_->waiting.push_back(std::move(task));
}

}  // namespace caper::xrt_support

namespace xrt {

class queue_impl : public caper::xrt_support::TaskQueue {};

queue::queue() : m_impl(std::make_shared<queue_impl>()) {}

void queue::add_task(task&& ev) {
  m_impl->add([held = std::make_shared<task>(std::move(ev))] { held->execute(); });
}

}  // namespace xrt
