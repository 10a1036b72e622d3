// kv: many lookups at once in the program's hash table. The twin of hdl/kv/kv_afu.sv.
#include <caper/afu/kv.h>

#include <algorithm>
#include <caper/afu.hpp>

#include "afu/kv/group_keys.hpp"
#include "afu/kv/isa/sip_hash.hpp"

using namespace caper::afu;
using caper::kAfuLineBytes;
namespace kv = caper::kv;

class Kv : public JobAfu<caper_kv_job> {
  using Job = caper_kv_job;
  using Lookup = caper_kv_lookup;
  using Node = caper_kv_node;
  using Bytes = HostPtr<const std::byte>;
  static constexpr std::size_t kLanes = 32;
  static constexpr std::size_t kKeyWindow = kv::kKeyWindow;
  static constexpr std::size_t kDataWindow = 640;

  // The RTL sequencer's cycles for each step, beside one for each word of a key.
  static constexpr std::uint64_t kTake = 6;
  static constexpr std::uint64_t kHashPart = 3;
  static constexpr std::uint64_t kMix = 3;
  static constexpr std::uint64_t kFollow = 3;
  static constexpr std::uint64_t kMatch = 4;
  static constexpr std::uint64_t kMove = 2;
  /// What its queues and the shell add to each trip to memory, while other lanes go on.
  static constexpr std::uint64_t kAccessOverhead = 4;
  /// An await costs as much to simulate as an access, so a lane runs up to this much ahead.
  static constexpr std::uint64_t kMostPendingCycles = 96;

  /// One lookup in flight.
  struct Lane {
    std::array<std::byte, kKeyWindow> key;
    std::array<std::byte, kDataWindow> data;
    std::uint64_t pending_cycles;
  };

  /// A lookup, and a node whose hash and key size agree with it.
  struct Candidate {
    Candidate(const Record<Lookup>& lookup, Bytes at, const Record<Node>& node)
        : key(lookup[&Lookup::key].as<std::byte>()),
          key_size(lookup[&Lookup::key_size]),
          its_key(at + sizeof(Node)),
          value(node[&Node::value].as<std::byte>()),
          value_size(node[&Node::value_size]),
          outcome(value_size > lookup[&Lookup::capacity] ? CAPER_KV_TOO_LARGE
                  : value_size == 0 || value             ? CAPER_KV_DELIVERED
                                                         : CAPER_KV_ELSEWHERE),
          moves_value(outcome == CAPER_KV_DELIVERED && value_size != 0),
          is_small(moves_value && key_size <= kKeyWindow && value == its_key + key_size &&
                   sizeof(Node) + key_size + value_size <= kDataWindow) {}

    Bytes key;
    std::size_t key_size;
    Bytes its_key;
    Bytes value;
    std::uint32_t value_size;
    caper_kv_outcome outcome;
    bool moves_value;
    /// The value comes into the window along with the node.
    bool is_small;
  };

 public:
  static constexpr caper::Descriptor kDescriptor{.device = CAPER_KV_DEVICE};
  static constexpr unsigned kTags = 64;

  Task<> run(Local<Job>& job) override {
    HostPtr<Lookup> lookups = job[&Job::lookups];
    const std::uint64_t bits = job[&Job::bucket_bits];
    if (lookups.address() % alignof(Lookup) != 0 || job[&Job::buckets].address() % 8 != 0 ||
        bits < 1 || bits > CAPER_KV_MOST_BUCKET_BITS || job[&Job::link] > 1) {
      throw InvalidJob();
    }
    for (std::uint64_t left = job[&Job::count]; left != 0;) {
      // A group ends with a line, unless it is the last.
      const std::size_t room =
          kv::kLookupsInAGroup - lookups.address() % kAfuLineBytes / sizeof(Lookup);
      const auto group = std::span(group_).first(std::min(room, left));
      co_await read(lookups, group);
      co_await keys_.fetch(group);
      waiting_ = group;
      std::array<Task<>, kLanes> lanes;
      for (std::size_t i = 0; i < kLanes && !waiting_.empty(); ++i)
        lanes[i] = serve(job, lanes_[i]);
      for (Task<>& lane : lanes) co_await lane;
      co_await write(lookups, group);
      lookups += group.size();
      left -= group.size();
    }
  }

 private:
  /// The usual lookup is all in this one coroutine, which is much the quickest to simulate.
  Task<> serve(Local<Job>& job, Lane& lane) {
    lane.pending_cycles = 0;
    while (!waiting_.empty()) {
      Record<Lookup>& lookup = waiting_.front();
      waiting_ = waiting_.subspan(1);
      set_outcome(lookup, CAPER_KV_MISSING, 0);
      const std::size_t key_size = lookup[&Lookup::key_size];

      const std::byte* key = keys_[static_cast<std::size_t>(&lookup - group_.data())];
      kv::SipHash hasher(job[&Job::seed]);
      if (key != nullptr) {
        hasher.absorb({key, key_size});
      } else {
        co_await absorb_key(lookup, hasher, lane);
        key = lane.key.data();
      }
      const std::uint64_t hash = hasher.finish();
      if (add_cycles(lane, kTake + kMix + std::min(key_size, kKeyWindow) / 8))
        co_await await_cycles(lane);
      HostPtr<Node> next =
          co_await read(job[&Job::buckets] + (hash >> (64 - job[&Job::bucket_bits])));

      while (next) {
        // The rest of the line comes for nothing, and often has the key and the value.
        const Bytes at = next.as<std::byte>();
        const std::size_t held = sizeof(Node) + (0 - at.address() - sizeof(Node)) % kAfuLineBytes;
        if (add_cycles(lane, kFollow)) co_await await_cycles(lane);
        co_await read(at, std::span(lane.data).first(held));
        const auto node = detail::from_bytes<Record<Node>>(lane.data.data());
        job.set(&Job::nodes_visited, job[&Job::nodes_visited] + 1);
        next = node[&Node::next][job[&Job::link]];
        if (node[&Node::hash] != hash || node[&Node::key_size] != key_size) continue;

        const Candidate match(lookup, at, node);
        const std::size_t key_end = sizeof(Node) + key_size;
        const std::size_t wanted = key_end + (match.is_small ? match.value_size : 0);
        if (key_size > kKeyWindow) {
          if (!co_await long_keys_agree(match, lane)) continue;
        } else {
          if (wanted > held) {
            if (add_cycles(lane, 1)) co_await await_cycles(lane);
            co_await read(at + held, std::span(lane.data).subspan(held, wanted - held));
          }
          if (std::memcmp(key, &lane.data[sizeof(Node)], key_size) != 0) continue;
        }

        const auto buffer = lookup[&Lookup::buffer].as<std::byte>();
        if (add_cycles(lane, kMatch + std::min(key_size + 7, kKeyWindow) / 8 + 1))
          co_await await_cycles(lane);
        if (match.is_small) {
          co_await write(buffer, std::span(lane.data).subspan(key_end, match.value_size));
        } else if (match.moves_value) {
          co_await copy(match.value, buffer, match.value_size, lane);
        }
        set_outcome(lookup, match.outcome, match.value_size);
        job.set(&Job::found, job[&Job::found] + 1);
        break;
      }
    }
    co_await await_cycles(lane);
  }

  Task<> absorb_key(const Record<Lookup>& lookup, kv::SipHash& hasher, Lane& lane) {
    const std::size_t key_size = lookup[&Lookup::key_size];
    for (std::size_t done = 0; done < key_size; done += kKeyWindow) {
      const auto part = std::span(lane.key).first(std::min(kKeyWindow, key_size - done));
      if (add_cycles(lane, done == 0 ? kMove : kHashPart + kKeyWindow / 8))
        co_await await_cycles(lane);
      co_await read(lookup[&Lookup::key].as<std::byte>() + done, part);
      hasher.absorb(part);
    }
  }

  Task<bool> long_keys_agree(const Candidate& match, Lane& lane) {
    for (std::size_t done = 0; done < match.key_size; done += kKeyWindow) {
      const std::size_t size = std::min(kKeyWindow, match.key_size - done);
      if (add_cycles(lane, kMove + 1 + (done == 0 ? 0 : kKeyWindow / 8)))
        co_await await_cycles(lane);
      Pending<> ours = read(match.key + done, std::span(lane.key).first(size));
      co_await read(match.its_key + done, std::span(lane.data).first(size));
      co_await ours;
      if (std::memcmp(lane.key.data(), lane.data.data(), size) != 0) co_return false;
    }
    co_return true;
  }

  /// In parts that end with the buffer's lines, as a part of a line takes up to seven writes.
  Task<> copy(Bytes from, HostPtr<std::byte> to, std::size_t size, Lane& lane) {
    for (std::size_t done = 0; done < size;) {
      const std::size_t room = kDataWindow - (to + done).address() % kAfuLineBytes;
      const auto part = std::span(lane.data).first(std::min(room, size - done));
      co_await read(from + done, part);
      if (add_cycles(lane, kMove)) co_await await_cycles(lane);
      co_await write(to + done, part);
      if (add_cycles(lane, kMove)) co_await await_cycles(lane);
      done += part.size();
    }
  }

  /// Reserves the one sequencer for a step that ends in an access. True if the lane must now wait.
  bool add_cycles(Lane& lane, std::uint64_t cycles) {
    const std::uint64_t now = cycle();
    sequencer_free_ = std::max(sequencer_free_, now) + cycles;
    lane.pending_cycles += sequencer_free_ - now + kAccessOverhead;
    return lane.pending_cycles > kMostPendingCycles;
  }

  static Pending<> await_cycles(Lane& lane) {
    return compute(std::exchange(lane.pending_cycles, 0));
  }

  static void set_outcome(Record<Lookup>& lookup, caper_kv_outcome outcome,
                          std::uint32_t value_size) {
    lookup.set(&Lookup::outcome, outcome);
    lookup.set(&Lookup::value_size, value_size);
  }

  std::array<Record<Lookup>, kv::kLookupsInAGroup> group_;
  kv::GroupKeys keys_;
  std::span<Record<Lookup>> waiting_;
  std::array<Lane, kLanes> lanes_{};
  std::uint64_t sequencer_free_ = 0;
};

CAPER_EXPORT_AFU(Kv);
