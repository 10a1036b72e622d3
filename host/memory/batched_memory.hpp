#pragma once

#include <vector>

#include "psl_model/interface/address_space.hpp"
#include "psl_model/interface/set_associative.hpp"

namespace caper::memory {

/// One step of a batch. Whoever performs it sets `outcome`, and `bytes` for a read.
struct Access {
  enum class Kind : std::uint8_t {
    Read,
    Write,
    Expected,  ///< The old bytes of the Commit that follows.
    Commit,    ///< Its outcome is a psl::Commit. For the others, 1 is success.
    MayWrite,
    Resident,
    // Between memory and a buffer that both sides know. `bytes` holds the Rows.
    ReadRows,
    WriteRows,
  };
  struct Rows {
    std::uint64_t bytes;  ///< Afterwards, how many were moved.
    std::uint64_t row_bytes;
    std::int64_t pitch;
  };

  psl::Address address = 0;
  Kind kind = Kind::Read;
  std::uint8_t outcome = 0;
  std::uint8_t size = 0;
  std::array<std::uint8_t, 5> unused{};
  psl::Line bytes{};

  [[nodiscard]] std::span<std::byte> data() { return std::span(bytes).first(size); }
  [[nodiscard]] Rows rows() const;
  void set_rows(const Rows& rows);
};

/// The memory of another process, where a round trip costs far more than a line does. Each trip
/// also carries the reads of all commands in flight, and the stores since the last trip.
///
/// A read is made after its command was issued, and is used once. A store is held back only if its
/// page was found writable after its command was issued. So a batch shows the AFU nothing that a
/// card could not have seen.
class BatchedMemory : public psl::AddressSpace {
 public:
  static constexpr std::size_t kLargestBatch = 512;

  bool read(psl::Address address, std::span<std::byte> into) final;
  bool write(psl::Address address, std::span<const std::byte> from) final;
  psl::Commit commit(psl::Address address, const std::byte* expected,
                     std::span<const std::byte> desired) final;
  bool permits(psl::Address address, bool store) final;
  bool resident(psl::Address address) final;
  void expect(psl::Address address, psl::Intent intent) final;
  bool flush() final;
  std::optional<psl::Address> take_lost_store() final;
  psl::Commit late_commit() final;
  [[nodiscard]] psl::Reach reach() const final { return reach_; }

 protected:
  /// Performs the accesses in order. After Away they are still under way, and resume() is next.
  virtual psl::Reach perform(std::span<Access> batch) = 0;
  /// Looks, without waiting, whether they are done.
  virtual psl::Reach resume(std::span<Access> /*batch*/) { return psl::Reach::Gone; }

  /// Before a range is moved. False if it must not be.
  bool begin_transfer(const psl::Range& range);
  /// Null unless it has been performed: reach() then says why.
  const Access* demand(const Access& access);
  /// The same for a Commit or WriteRows that was left under way. Nothing passes it until then.
  const Access* late_answer();

 private:
  struct Entry {
    enum class State : std::uint8_t { Empty, ReadWanted, ProbeWanted, Read, Writable };
    State state = State::Empty;
    bool listed = false;
    psl::Line bytes{};
  };

  using Table = psl::SetAssociative<Entry>;

  /// Null unless its line's entry is in that state.
  Entry* find(psl::Address address, Entry::State state);
  void forget_read(psl::Address address);
  bool is_here();
  void make_trip();
  void conclude(bool late);

  /// With several ways, as two streams that met in one place would meet at every line.
  Table entries_{kLargestBatch, 4};
  std::vector<Table::Way*> wanted_;
  /// The stores that are held back, and during a trip all the rest.
  std::vector<Access> batch_;
  std::size_t held_ = 0;
  std::size_t demanded_end_ = 0;
  bool under_way_ = false;
  Access answer_;
  std::optional<psl::Address> lost_;
  bool has_late_answer_ = false;
  psl::Reach reach_ = psl::Reach::Here;
};

}  // namespace caper::memory
