#include "host/api/libcxl/handles.hpp"

#include <pthread.h>

#include <mutex>

#include "host/api/cards.hpp"
#include "host/base/reentrant_lock.hpp"

namespace caper::cxl {
namespace {

template <typename Object>
using Table = std::map<std::uintptr_t, std::shared_ptr<Object>>;

struct Handles {
  ReentrantLock mutex;
  std::uintptr_t last = 0;
  Table<Adapter> adapters;
  Table<Afu> afus;
};

// Never destroyed: programs free handles in their own destructors.
Handles& handles() {
  static auto* const instance = new Handles;
  return *instance;
}

__attribute__((constructor)) void keep_consistent_across_fork() {
  handles();
  const auto unlock = [] { handles().mutex.unlock(); };
  pthread_atfork([] { handles().mutex.lock(); }, unlock, unlock);
}

template <typename Handle, typename Object>
Handle* add(Table<Object>& table, std::shared_ptr<Object> object) {
  const std::lock_guard lock(handles().mutex);
  handles().last += alignof(std::max_align_t);
  table.emplace(handles().last, std::move(object));
  return reinterpret_cast<Handle*>(handles().last);
}

template <typename Object>
std::shared_ptr<Object> look_up(const Table<Object>& table, const void* handle) {
  const std::lock_guard lock(handles().mutex);
  const auto found = table.find(reinterpret_cast<std::uintptr_t>(handle));
  require(found != table.end(), EINVAL);
  return found->second;
}

template <typename Predicate>
std::shared_ptr<Afu> find_open(Predicate matches) {
  const std::lock_guard lock(handles().mutex);
  for (const auto& [handle, afu] : handles().afus) {
    if (afu->device && matches(*afu->device)) return afu;
  }
  return nullptr;
}

}  // namespace

int Device::adopt(int fd) {
  const std::lock_guard lock(handles().mutex);
  descriptors_.try_emplace(fd, fd);
  return fd;
}

Device& Afu::opened(int code) const {
  require(device != nullptr, code);
  device->context.require_card();
  return *device;
}

runtime::Card& Afu::its_card() const { return device ? opened().context.card() : api::card(card); }

cxl_adapter_h* add_handle(std::shared_ptr<Adapter> adapter) {
  return add<cxl_adapter_h>(handles().adapters, std::move(adapter));
}

cxl_afu_h* add_handle(std::shared_ptr<Afu> afu) {
  return add<cxl_afu_h>(handles().afus, std::move(afu));
}

std::shared_ptr<Adapter> find(cxl_adapter_h* handle) { return look_up(handles().adapters, handle); }

std::shared_ptr<Afu> find(cxl_afu_h* handle) { return look_up(handles().afus, handle); }

std::shared_ptr<Afu> find_by_descriptor(int fd) {
  return find_open([fd](Device& device) { return device.context.events().is_descriptor(fd); });
}

}  // namespace caper::cxl

using caper::cxl::Afu;
using caper::cxl::Device;
using caper::cxl::handles;

void cxl_adapter_free(cxl_adapter_h* adapter) {
  const std::lock_guard lock(handles().mutex);
  handles().adapters.erase(reinterpret_cast<std::uintptr_t>(adapter));
}

void cxl_afu_free(cxl_afu_h* afu) {
  std::shared_ptr<Afu> freed;
  {
    const std::lock_guard lock(handles().mutex);
    auto entry = handles().afus.extract(reinterpret_cast<std::uintptr_t>(afu));
    if (entry.empty()) return;
    freed = std::move(entry.mapped());
    const Device* device = freed->device.get();
    if (device == nullptr ||
        caper::cxl::find_open([device](Device& other) { return &other == device; })) {
      return;
    }
  }
  // Not left to the destructor, which another thread's blocked call would put off.
  freed->device->context.close();
}
