#pragma once

#include <vector>

#include "host/memory/target/target_process.hpp"

namespace caper::memory {

/// Where a target may store.
class MemoryMap {
 public:
  /// PROCMAP_QUERY takes Linux 6.11. Without it, or without `may_query`, it reads the whole list.
  MemoryMap(const TargetProcess& process, bool may_query)
      : file_(process.open("maps")), may_query_(may_query) {}

  /// Answers are from after the last call of this.
  void forget() {
    areas_.clear();
    is_whole_ = false;
  }
  [[nodiscard]] bool is_writable(psl::Address address);

 private:
  struct Area {
    psl::Address start;
    psl::Address end;
    bool writable;
  };

  bool query(psl::Address address);
  void read_list();

  UniqueFd file_;
  bool may_query_;
  std::vector<Area> areas_;
  bool is_whole_ = false;
};

}  // namespace caper::memory
