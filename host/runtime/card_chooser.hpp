#pragma once

#include <filesystem>
#include <list>
#include <vector>

#include "runtime/card_config.hpp"

namespace caper::runtime {

/// A card as the program asks for it.
struct CardWish {
  std::string spec;
  psl::Parameters parameters;
  bool own_profile = false;
  std::string server;  ///< Empty for none.
};

/// Decides what a card runs, on which model, and where it counts, from `caper run`'s block,
/// CAPER_SERVER, CAPER_AFU and the program's wishes. Not thread-safe; calls throw Error.
class CardChooser {
 public:
  unsigned numbered_count();
  CardConfig for_number(unsigned index);
  CardConfig for_name(const CardWish& wish);

  /// Its card has stopped.
  void give_back(CardRecord& record);
  /// In a forked child, for which they are the parent's.
  void forget_spare_records() { spare_records_.clear(); }

 private:
  RunBlock* run();
  const std::vector<std::filesystem::path>& numbered();
  unsigned index_in_run(const std::string& spec);
  unsigned add_to_run(const std::string& spec, const std::filesystem::path& module);
  /// Empty if neither `caper run` nor the environment names one.
  std::string chosen_server();
  CardConfig on_server(const std::string& socket, const std::string& spec);
  CardConfig from_server(std::string name, const ServedAt& at);
  CardConfig under_run(unsigned index);
  CardConfig alone(std::string name, const std::filesystem::path& module);

  RunBlock* run_ = nullptr;
  std::vector<std::filesystem::path> numbered_;
  /// In the order of their first use, which is that of the --afu flags that replace them.
  std::vector<std::string> names_;
  std::list<CardRecord> private_records_;
  std::vector<CardRecord*> spare_records_;
  unsigned served_count_ = 0;
  bool told_of_profile_ = false;
};

}  // namespace caper::runtime
