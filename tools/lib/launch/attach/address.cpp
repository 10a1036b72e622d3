#include "tools/lib/launch/attach/address.hpp"

#include "host/base/refusal.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::launch {

psl::Address AddressResolver::resolve(std::string_view expression) {
  whole_ = rest_ = expression;
  const psl::Address address = take_sum(0);
  if (!rest_.empty()) refuse_syntax();
  return address;
}

psl::Address AddressResolver::take_sum(unsigned depth) {
  psl::Address sum = rest_.starts_with('-') ? 0 : take_term(depth);
  while (rest_.starts_with('+') || rest_.starts_with('-')) {
    const bool adds = take('+') || !take('-');
    sum = adds ? sum + take_term(depth) : sum - take_term(depth);
  }
  return sum;
}

psl::Address AddressResolver::take_term(unsigned depth) {
  if (depth > kDeepestNesting) refuse("an address may nest up to {} deep", kDeepestNesting);
  if (take('(')) {
    const psl::Address inner = take_sum(depth + 1);
    if (!take(')')) refuse_syntax();
    return inner;
  }
  if (!take('*')) return take_word();
  const psl::Address at = take_term(depth + 1);
  psl::Address value = 0;
  if (process_.peek(at, std::as_writable_bytes(std::span(&value, 1)))) return value;
  if (!process_.is_there()) refuse("{}", process_.why_gone());
  refuse("'{}' needs what is at {:#x}, which the target can't read", whole_, at);
}

psl::Address AddressResolver::take_word() {
  const std::string word(rest_.substr(0, rest_.find_first_of("+-*()")));
  rest_.remove_prefix(word.size());
  if (word.empty()) refuse_syntax();
  if (word[0] >= '0' && word[0] <= '9') {
    const auto number = parse_number(word);
    if (!number) refuse("'{}' is not a number of 64 bits, in decimal or after 0x", word);
    return *number;
  }
  const auto known = known_.find(word);
  return known != known_.end() ? known->second : known_[word] = find_symbol(process_, word);
}

bool AddressResolver::take(char sign) {
  if (!rest_.starts_with(sign)) return false;
  rest_.remove_prefix(1);
  return true;
}

void AddressResolver::refuse_syntax() const {
  refuse("'{}' is not a number, symbol, symbol+offset or *symbol", whole_);
}

}  // namespace caper::tool::launch
