#include "host/memory/trapped_pages.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>

#include "host/base/error.hpp"
#include "host/memory/decoder/decoded_access.hpp"
#include "host/memory/signal_chain.hpp"

namespace caper::memory {

#ifdef CAPER_DECODER
namespace {

/// An instruction between its fault and the trap at the end of its stub.
struct Slot {
  Stub stub;
  std::atomic_flag taken;
  DecodedAccess access;
  greg_t instruction;
  sigset_t mask;
};

constexpr std::size_t kSlots = 256;

// Set before the hook is.
std::span<Slot> slots;
TrappedPages* trapped = nullptr;
decltype(&caper_decode_access) decode = nullptr;

Slot& take_slot() {
  for (;; sched_yield()) {
    for (Slot& slot : slots) {
      if (!slot.taken.test_and_set(std::memory_order_acquire)) return slot;
    }
  }
}

/// Frees the slot unless `work` succeeds.
template <typename Work>
bool or_refuse(Slot& slot, Work work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    say(fmt::format("cxl_mmio_ptr: can't serve the {} at {:#x}: {}", slot.access.mnemonic,
                    slot.instruction, error.what()));
    slot.taken.clear(std::memory_order_release);
    return false;
  }
}

bool enter_stub(ucontext_t& context) {
  Slot& slot = take_slot();
  DecodedAccess& access = slot.access = {};
  slot.instruction = context.uc_mcontext.gregs[REG_RIP];
  return or_refuse(slot, [&] {
    if (!decode(context, access, slot.stub) || !trapped->holds(access.address)) {
      throw SystemError(ENOTSUP,
                        "it is not a plain load or store. Use a volatile pointer, and not memcpy");
    }
    if (access.writes) trapped->check_store(access.address, access.bytes);
    if (access.reads) trapped->load(access.address, {slot.stub.operand.data(), access.bytes});
    // No handler of the program may find it in the stub, or jump out of that.
    slot.mask = context.uc_sigmask;
    for (int number = 1; number < NSIG; ++number) {
      if (!signal_chain::is_shared(number)) sigaddset(&context.uc_sigmask, number);
    }
    context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(slot.stub.code.data());
  });
}

bool leave_stub(Slot& slot, ucontext_t& context) {
  const DecodedAccess& access = slot.access;
  // The kernel's mask is shorter than a sigset_t, and other things follow it.
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&slot.mask, number) == 0) sigdelset(&context.uc_sigmask, number);
  }
  pthread_sigmask(SIG_SETMASK, &slot.mask, nullptr);
  context.uc_mcontext.gregs[REG_RIP] = slot.instruction;
  return or_refuse(slot, [&] {
    if (access.writes) trapped->store(access.address, {slot.stub.operand.data(), access.bytes});
    context.uc_mcontext.gregs[REG_RIP] += static_cast<greg_t>(access.length);
    slot.taken.clear(std::memory_order_release);
  });
}

bool serve_fault(const siginfo_t& info, void* machine) {
  auto& context = *static_cast<ucontext_t*>(machine);
  const auto at = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
  const std::size_t slot = (at - reinterpret_cast<std::uintptr_t>(slots.data())) / sizeof(Slot);
  if (slot < slots.size()) return info.si_code == SI_KERNEL && leave_stub(slots[slot], context);
  return trapped->holds(reinterpret_cast<std::uintptr_t>(info.si_addr)) && !trapped->holds(at) &&
         enter_stub(context);
}

}  // namespace

void trap_accesses(TrappedPages& pages, const std::filesystem::path& libraries) {
  void* decoder = ::dlopen((libraries / CAPER_DECODER).c_str(), RTLD_NOW);
  if (decoder == nullptr) throw SystemError(ENOTSUP, ::dlerror());
  decode = reinterpret_cast<decltype(decode)>(::dlsym(decoder, "caper_decode_access"));
  // One thread writes its stub while others run theirs, so the protection can't alternate.
  // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec)
  void* code = ::mmap(nullptr, kSlots * sizeof(Slot), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code == MAP_FAILED) {
    throw SystemError(ENOTSUP, "the system refuses executable memory: " + errno_text(errno));
  }
  slots = {new (code) Slot[kSlots], kSlots};
  trapped = &pages;
  signal_chain::serve_faults(serve_fault);
}
#else
void trap_accesses(TrappedPages& /*pages*/, const std::filesystem::path& /*libraries*/) {
  throw SystemError(ENOTSUP, "it needs x86-64, and a Caper that was built with Zydis");
}
#endif

}  // namespace caper::memory
