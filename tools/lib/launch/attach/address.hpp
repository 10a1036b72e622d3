#pragma once

#include <map>
#include <string>
#include <string_view>

#include "host/memory/target/target_process.hpp"

namespace caper::tool::launch {

/// Works out expressions in a target's terms: numbers and symbols, with `+`, `-`, parentheses, and
/// `*` for the 64 bits at an address, which binds as in C.
class AddressResolver {
 public:
  static constexpr unsigned kDeepestNesting = 32;

  explicit AddressResolver(const memory::TargetProcess& process) : process_(process) {}

  /// Refuses with the reason.
  psl::Address resolve(std::string_view expression);

 private:
  psl::Address take_sum(unsigned depth);
  psl::Address take_term(unsigned depth);
  psl::Address take_word();
  bool take(char sign);
  [[noreturn]] void refuse_syntax() const;

  const memory::TargetProcess& process_;
  std::map<std::string, psl::Address> known_;
  std::string_view whole_;
  std::string_view rest_;
};

/// Where a symbol of the target's program or libraries lies now, by its own name or its C++ one.
/// The program's comes before a library's, and a global one before a local one. Refuses a symbol
/// that is missing, thread-local or ambiguous.
psl::Address find_symbol(const memory::TargetProcess& process, const std::string& name);

}  // namespace caper::tool::launch
