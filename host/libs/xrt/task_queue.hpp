#pragma once

#include <functional>
#include <memory>

namespace caper::xrt_support {

/// Runs tasks in order, on a thread that lives while there are any. They may outlive the queue.
class TaskQueue {
 public:
  TaskQueue();
  void add(std::function<void()> task);

 private:
  struct Tasks;
  std::shared_ptr<Tasks> tasks_;
};

}  // namespace caper::xrt_support
