// The twin of hdl/kv/kv_keys.sv.
#pragma once

#include <caper/afu/kv.h>

#include <caper/afu.hpp>
#include <vector>

namespace caper::kv {

inline constexpr std::size_t kLookupsInAGroup = 256;
/// A longer key goes in parts.
inline constexpr std::size_t kKeyWindow = 128;

/// Fetches a group's short keys ahead of the lanes. Neighbouring keys tend to share lines, and
/// reads of one line would wait for each other, so a line that the key before has is not read
/// again.
class GroupKeys {
 public:
  afu::Task<> fetch(std::span<const afu::Record<caper_kv_lookup>> group) {
    std::vector<afu::Pending<>> reads;
    afu::Pending<> scan = afu::compute(group.size());
    // Lines that follow each other in memory are one read, which is quicker to simulate.
    std::uint64_t run_start = 0;
    std::size_t run_bytes = 0;
    std::size_t used = 0;
    const auto end_run = [&] {
      if (run_bytes == 0) return;
      reads.push_back(afu::read(HostPtr<std::byte>::at(run_start),
                                std::span(lines_).subspan(used - run_bytes, run_bytes)));
    };
    for (const std::byte** place = places_.data(); const auto& lookup : group) {
      const std::uint64_t key = lookup[&caper_kv_lookup::key].address();
      const std::size_t size = lookup[&caper_kv_lookup::key_size];
      const std::size_t offset = key % kAfuLineBytes;
      const std::size_t shared =
          used != 0 && key - offset == run_start + run_bytes - kAfuLineBytes ? kAfuLineBytes : 0;
      const std::size_t fresh = (offset + size > kAfuLineBytes ? 2 : 1) * kAfuLineBytes - shared;
      const bool fits = size != 0 && size <= kKeyWindow && used + fresh <= lines_.size();
      *place++ = fits ? &lines_[used - shared + offset] : nullptr;
      if (!fits) continue;
      if (key - offset + shared != run_start + run_bytes) {
        end_run();
        run_start = key - offset;
        run_bytes = 0;
      }
      run_bytes += fresh;
      used += fresh;
    }
    end_run();
    for (afu::Pending<>& read : reads) co_await read;
    co_await scan;
  }

  /// Null for a key that is empty or long, or that there was no room for.
  const std::byte* operator[](std::size_t index) const { return places_[index]; }

 private:
  std::array<std::byte, 256 * kAfuLineBytes> lines_{};
  std::array<const std::byte*, kLookupsInAGroup> places_{};
};

}  // namespace caper::kv
