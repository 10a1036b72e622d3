#pragma once

#include <filesystem>
#include <list>
#include <vector>

#include "runtime/simulation.hpp"

namespace caper::runtime {

/// Decides what a card runs, on which model, and where it counts, from `caper run`'s block,
/// CAPER_AFU and the program's wishes. Not thread-safe; calls throw Error.
class CardChooser {
 public:
  unsigned numbered_count() { return static_cast<unsigned>(numbered().size()); }
  CardConfig for_number(unsigned index);
  CardConfig for_name(const std::string& spec, const psl::Parameters& wish, bool own_profile);

  /// Its card has stopped.
  void give_back(CardRecord& record);
  /// In a forked child, for which they are the parent's.
  void forget_spare_records() { spare_records_.clear(); }

 private:
  RunBlock* run();
  const std::vector<std::filesystem::path>& numbered();
  unsigned add_to_run(const std::string& spec, const std::filesystem::path& module);
  CardConfig under_run(unsigned index);
  CardConfig alone(std::string name, const std::filesystem::path& module);

  RunBlock* run_ = nullptr;
  std::vector<std::filesystem::path> numbered_;
  /// In the order of their first use, which is that of the --afu flags that replace them.
  std::vector<std::string> names_;
  std::list<CardRecord> private_records_;
  std::vector<CardRecord*> spare_records_;
  bool told_of_profile_ = false;
};

}  // namespace caper::runtime
