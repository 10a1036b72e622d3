// Serves the program's loads and stores on pages that it has no access to. At the fault, the
// instruction's operand is fetched, and a copy of the instruction is run on that. The pages never
// become accessible, so no other thread can slip past.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace caper::memory {

/// Its calls come from the handler of the faulting thread. They throw SystemError with the reason
/// for refusing an access, which is printed before the fault takes its usual course.
class TrappedPages {
 public:
  TrappedPages() = default;
  TrappedPages(const TrappedPages&) = delete;
  TrappedPages& operator=(const TrappedPages&) = delete;
  virtual ~TrappedPages() = default;

  /// It sees every fault of the process, so it takes no lock.
  [[nodiscard]] virtual bool holds(std::uint64_t address) const = 0;
  /// Comes before an instruction's load, so that one whose store is refused has no effect.
  virtual void check_store(std::uint64_t address, std::size_t bytes) = 0;
  virtual void load(std::uint64_t address, std::span<std::byte> into) = 0;
  virtual void store(std::uint64_t address, std::span<const std::byte> from) = 0;
};

/// Once, and for good. The decoder lies in `libraries`. Throws SystemError with ENOTSUP if this
/// build or system can't.
void trap_accesses(TrappedPages& pages, const std::filesystem::path& libraries);

}  // namespace caper::memory
