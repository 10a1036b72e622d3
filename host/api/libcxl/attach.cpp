#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "host/api/libcxl/handles.hpp"
#include "host/memory/own_memory.hpp"

namespace caper::cxl {
namespace {

using Work = cxl_ioctl_start_work;

void attach(cxl_afu_h* handle, Work& work) {
  const std::shared_ptr<Afu> afu = find(handle);
  Device& device = afu->opened();
  require((work.flags & ~CXL_START_WORK_ALL) == 0 && work.reserved1 == 0 &&
              (work.reserved2 | work.reserved3 | work.reserved4 | work.reserved5) == 0,
          EINVAL);

  runtime::Card& card = device.context.card();
  const long least = card.descriptor().interrupts;
  const long most = card.settings().max_interrupts;
  long interrupts = least;
  if ((work.flags & CXL_START_WORK_NUM_IRQS) != 0) {
    interrupts = work.num_interrupts;
    require(interrupts >= least && interrupts <= most, EINVAL);
  }
  require(interrupts <= most, ENOSPC);

  device.context.attach(work.work_element_descriptor, static_cast<unsigned>(interrupts),
                        memory::own_memory());
  device.attaching_thread = gettid();
  if ((work.flags & CXL_START_WORK_TID) != 0) work.tid = static_cast<__u16>(gettid());
}

void set_flag(Work& work, __u64 flag, bool on) {
  work.flags = on ? work.flags | flag : work.flags & ~flag;
}

}  // namespace
}  // namespace caper::cxl

using namespace caper::cxl;

int cxl_afu_attach(cxl_afu_h* afu, __u64 wed) {
  Work work{};
  work.work_element_descriptor = wed;
  return cxl_afu_attach_work(afu, &work);
}

int cxl_afu_attach_full(cxl_afu_h* afu, __u64 wed, __u16 num_interrupts, __u64 amr) {
  Work work{};
  work.flags = CXL_START_WORK_NUM_IRQS | CXL_START_WORK_AMR;
  work.work_element_descriptor = wed;
  work.num_interrupts = static_cast<__s16>(num_interrupts);
  work.amr = amr;
  return cxl_afu_attach_work(afu, &work);
}

int cxl_afu_attach_work(cxl_afu_h* afu, Work* work) {
  return boundary([&] { attach(afu, required(work)); });
}

int cxl_afu_host_thread_wait(cxl_afu_h* afu, volatile __u64* uword) {
  return boundary([&] {
    using namespace std::chrono_literals;
    const std::shared_ptr<Afu> found = find(afu);
    const volatile __u64* word = &required(uword);
    Device& device = found->opened();
    require(device.attaching_thread == gettid(), EPERM);
    const caper::timeline::Call call(caper::timeline::Call::Purpose::Wait);
    for (auto pause = 1us;; pause = std::min(2 * pause, 1000us)) {
      const bool over = device.context.events().closed();
      if (__atomic_load_n(word, __ATOMIC_ACQUIRE) != 0) {
        return device.context.note_look(call, true, caper::runtime::ContextTimer::Signal::Memory);
      }
      require(!over, EIO);
      if (!call.pass_time()) std::this_thread::sleep_for(pause);
    }
  });
}

Work* cxl_work_alloc() { return static_cast<Work*>(std::calloc(1, sizeof(Work))); }

int cxl_work_free(Work* work) {
  return boundary([&] { std::free(&required(work)); });
}

int cxl_work_get_wed(Work* work, __u64* valp) {
  return boundary([&] { required(valp) = required(work).work_element_descriptor; });
}

int cxl_work_set_wed(Work* work, __u64 wed) {
  return boundary([&] { required(work).work_element_descriptor = wed; });
}

int cxl_work_get_amr(Work* work, __u64* valp) {
  return boundary([&] { required(valp) = required(work).amr; });
}

int cxl_work_set_amr(Work* work, __u64 amr) {
  return boundary([&] {
    required(work).amr = amr;
    set_flag(*work, CXL_START_WORK_AMR, amr != 0);
  });
}

int cxl_work_get_num_irqs(Work* work, __s16* valp) {
  return boundary([&] { required(valp) = required(work).num_interrupts; });
}

int cxl_work_set_num_irqs(Work* work, __s16 num_irqs) {
  return boundary([&] {
    required(work).num_interrupts = num_irqs;
    set_flag(*work, CXL_START_WORK_NUM_IRQS, num_irqs >= 0);
  });
}

int cxl_work_get_tid(Work* work, __u16* valp) {
  return boundary([&] { required(valp) = required(work).tid; });
}

int cxl_work_enable_wait(Work* work) {
  return boundary([&] { set_flag(required(work), CXL_START_WORK_TID, true); });
}

int cxl_work_disable_wait(Work* work) {
  return boundary([&] { set_flag(required(work), CXL_START_WORK_TID, false); });
}
