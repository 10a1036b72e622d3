#pragma once

#include <unordered_map>
#include <unordered_set>

#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build::skipping {

/// All members and local variables of one name, in whichever module or function.
struct Variable {
  /// From the best to the worst, which a name takes if its variables differ.
  enum class Kind : std::uint8_t {
    Numbers,  ///< An unsigned integer, or an array of them.
    Bytes,    ///< Anything else whose bytes are all there is to it.
    Opaque    ///< Such as a queue, a string or an object, which have parts on the heap.
  };

  std::string_view name;
  Kind kind = Kind::Numbers;
  bool is_one_bit = true;
  bool is_one_byte = true;
  bool is_trigger = false;
  std::size_t array_bytes = 0;  ///< Of the largest member that is an unpacked array.
  bool is_memory = false;       ///< Its writes are noted, in place of comparing it.
  bool is_tracked = false;      ///< It may hold a counter's value.
};

/// What the headers and functions of a Verilated model declare.
class Variables {
 public:
  struct Member {
    Variable* variable;
    bool is_array;
  };
  struct Instance {
    std::string_view module;
    std::string_view name;
  };

  /// Their text must outlive this object.
  void read_headers(const std::vector<TokenList>& headers);
  /// False unless those tokens are a type and a name.
  bool read_local(const TokenList& tokens, std::size_t first, std::size_t end);
  void read_parameter(const TokenList& tokens, std::size_t first, std::size_t end);

  /// Null if nothing declares it.
  Variable* find(std::string_view name);
  /// Whether that names a module's instance, or points to one.
  [[nodiscard]] bool is_scope(std::string_view name) const { return scopes_.contains(name); }
  [[nodiscard]] const std::vector<Instance>& instances() const { return instances_; }
  const std::vector<Member>& members_of(std::string_view module) { return members_[module]; }
  [[nodiscard]] const std::unordered_set<std::string_view>& ports() const { return ports_; }

 private:
  void read_classes(const TokenList& tokens);
  void read_members(const TokenList& tokens, std::size_t open, std::string_view module);
  void read_member(const TokenList& tokens, std::size_t first, std::size_t end,
                   std::string_view module);
  void read_struct(const TokenList& tokens, std::size_t open);
  /// The variable that the type in those tokens makes.
  [[nodiscard]] Variable read_type(const TokenList& tokens, std::size_t first,
                                   std::size_t end) const;
  Variable& add(const Variable& variable);

  std::unordered_map<std::string_view, Variable> variables_;
  std::unordered_map<std::string_view, std::vector<Member>> members_;
  std::unordered_set<std::string_view> scopes_{"vlSymsp"};
  std::unordered_set<std::string_view> plain_structs_;
  std::unordered_set<std::string_view> ports_;
  std::vector<Instance> instances_;
};

}  // namespace caper::tool::build::skipping
