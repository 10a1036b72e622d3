#pragma once

#include <memory>
#include <vector>

#include "psl_model/translation/translator.hpp"

namespace caper::psl {

constexpr const CommandKind* kind_of(const Range& range) {
  constexpr std::array kKinds{find_kind(Opcode::ReadClNa), find_kind(Opcode::WriteNa)};
  return kKinds[range.store];
}

/// A context's share of the counts of a card that serves several.
class ContextCounters {
 public:
  explicit ContextCounters(Statistics& its_counts)
      : counts(its_counts), bursts(nullptr, its_counts) {}

  void note_response(Cycle now, const Transaction& transaction);
  /// A range of fast speed.
  void note_range(const Range& range, const RangePath::Booking& booking, std::size_t bytes);

  Statistics& counts;
  Bursts bursts;
  std::uint64_t turns_seen = 0;
  /// When it last had a response, or was found to be waiting for its program.
  Cycle last_seen = 0;
};

/// One program's share of the PSL, from its attach to its detach.
struct Context {
  Context(SharedParts& shared, Translations& translations, const Attachment& program)
      : attachment(program),
        space_key(Address{program.space} << kContextShift),
        translator(shared, translations, attachment) {
    if (program.counts != nullptr) counters.emplace(*program.counts);
  }

  const Attachment attachment;
  /// Sets its lines apart from those at the same addresses in other programs.
  const Address space_key;
  Translator translator;
  std::optional<ContextCounters> counters;
  unsigned in_flight = 0;
  /// Writes that have not reached the address space.
  unsigned writes_pending = 0;
  /// Commands may name it.
  bool valid = true;
  /// The program has begun to detach, and is sent no more faults.
  bool leaving = false;
};

/// The attached contexts, by handle.
class Contexts {
 public:
  explicit Contexts(const Parameters& parameters) : translations_(parameters) {}

  [[nodiscard]] Context* find(unsigned handle) const {
    return handle < all_.size() ? all_[handle].get() : nullptr;
  }

  Context& add(SharedParts& shared, const Attachment& program) {
    if (all_.size() <= program.handle) all_.resize(program.handle + 1U);
    return *(all_[program.handle] = std::make_unique<Context>(shared, translations_, program));
  }
  void remove(unsigned handle) {
    all_[handle].reset();
    translations_.forget(handle);
  }
  void clear() {
    all_.clear();
    translations_.clear();
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const std::unique_ptr<Context>& context : all_) {
      if (context) visit(*context);
    }
  }

 private:
  Translations translations_;
  std::vector<std::unique_ptr<Context>> all_;
};

}  // namespace caper::psl
