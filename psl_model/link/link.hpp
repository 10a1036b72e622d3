#pragma once

#include <vector>

#include "psl_model/link/card_memory.hpp"
#include "psl_model/link/costs.hpp"
#include "psl_model/link/host_cache.hpp"
#include "psl_model/link/machines.hpp"

namespace caper::psl {

/// Times all that lies beyond the card's cache: the link, the host's cache and memory, and the
/// card's own memory. docs/model/link.md describes them.
class Link {
 public:
  enum class Payload : std::uint8_t { None, ToHost, ToCard };

  Link(const Parameters& parameters, Statistics& statistics, ByDirection<Machines>& machines);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { leave_host(); }

  /// What the card's cache can't do by itself, for one line of Parameters::line_bytes().
  struct Request {
    Address key;
    /// GetShared, GetOwned, ReadOnce or WriteOnce; or Release for a write-back.
    coherence::Event event;
    Payload payload;
    std::uint16_t bytes;       ///< Of the line, that are wanted or written.
    bool is_write;             ///< It is for a write command or a write-back.
    bool pushes = false;       ///< The write is meant for the host's cache.
    bool device_bias = false;  ///< The AFU vouches that the host holds no copy.
  };

  struct Trip {
    Cycle sent;
    Cycle latency;  ///< From then to the answer, from pin to pin.
  };

  Trip send(Cycle now, const Request& request) {
    if (!is_uniform_) [[unlikely]] {
      return route_one(now, request);
    }
    const double time = time_of(now);
    return {cycle_of(cross({time, time}, request, 1).first), latency_[request.is_write]};
  }

  /// The memory that keys with these high bits lie in, or null once it is gone.
  void note_space(Address space_key, AddressSpace* memory);

  /// The cycle before which such a request couldn't set out.
  [[nodiscard]] Cycle booked_until(Payload payload) const {
    double free = std::max(wire_[1].free, 0.0);
    if (payload != Payload::None) free = std::max(free, host_[payload == Payload::ToHost].free);
    return cycle_of(payload == Payload::ToCard ? std::max(free, wire_[0].free) : free);
  }

  /// Books a message that names no line, such as an interrupt. Returns the cycle from which its
  /// latency runs.
  Cycle book(Cycle now) {
    const double time = time_of(now);
    return cycle_of(ask({time, time}, 1).first);
  }

  /// The card has nothing in flight, and the host has had its turn.
  void clear();

  // For fast speed.

  struct Span {
    Cycle first;
    Cycle last;
  };
  struct Trips {
    Span sent;
    Span answered;
  };

  /// As send(), for `count` lines in a row within a host page, of which the first and the last are
  /// ready as given.
  Trips send_run(Span ready, const Request& request, std::size_t count) {
    if (!is_uniform_) [[unlikely]] {
      return route(ready, request, count);
    }
    const Span sent = cycles_of(cross(times_of(ready), request, count));
    const Cycle latency = latency_[request.is_write];
    return {sent, {sent.first + latency, sent.last + latency}};
  }

  /// Whether every read takes the same time once it is sent, and so does every write.
  [[nodiscard]] bool is_uniform() const { return is_uniform_; }
  /// If so, a whole range of `count` lines can be sent in one step.
  Span send_range(Span ready, const Range& range, Address space_key, std::size_t count);
  [[nodiscard]] bool is_on_card(Address key) const { return home_of(key).is_on_card(); }
  [[nodiscard]] const LinkCosts& costs() const { return costs_; }

 private:
  /// A transfer of a DMA engine, which later lines may continue.
  struct Transfer {
    Address next = kNoLine;
    double answered = kLongAgo;
    /// It has had more than one line, so the engine waits for the next.
    bool streams = false;
  };

  double time_of(Cycle cycle) {
    // A C++ AFU's clock can leap past 2^48 cycles in moments.
    constexpr std::int64_t kLongestExact = std::int64_t{1} << 34;
    if (static_cast<std::int64_t>(cycle - origin_) > kLongestExact) [[unlikely]] {
      move_origin(cycle - kLongestExact / 2);
    }
    return static_cast<double>(static_cast<std::int64_t>(cycle - origin_));
  }
  [[nodiscard]] Cycle cycle_of(double time) const {
    return origin_ + static_cast<Cycle>(static_cast<std::int64_t>(time + (1 - kTick)));
  }
  Times times_of(Span span) {
    const double first = time_of(span.first);
    return {first, first + static_cast<double>(static_cast<std::int64_t>(span.last - span.first))};
  }
  [[nodiscard]] Span cycles_of(Times times) const {
    return {cycle_of(times.first), cycle_of(times.last)};
  }

  /// Requests without data, and their answers.
  Times ask(Times ready, std::size_t count) {
    wire_[0].pass(ready, count, costs_.response);
    return wire_[1].pass(ready, count, costs_.request);
  }

  Times cross(Times ready, const Request& request, std::size_t count) {
    if (request.payload == Payload::None) return ask(ready, count);
    const bool to_host = request.payload == Payload::ToHost;
    const std::size_t evictions = evictions_.by_lines(request.key, count);
    if (request.bytes < line_bytes_) [[unlikely]] {
      return carry_part(ready, to_host, request.bytes, evictions);
    }
    return carry(ready, to_host, count, costs_.line[to_host], evictions);
  }

  Times carry(Times ready, bool to_host, std::size_t count, const LinkCosts::Packet& packet,
              std::size_t evictions) {
    (to_host ? statistics_.lines_to_host : statistics_.lines_to_card) += count;
    // A read's request waits behind earlier writes, but a write doesn't wait for its answer's turn.
    Times times = ready;
    if (to_host) {
      wire_[0].pass(ready, count, costs_.response);
    } else {
      times = wire_[1].pass(ready, count, costs_.request);
    }
    Queue& host = host_[to_host];
    times = host.pass(times, count, packet.host, costs_.lead[to_host]);
    if (evictions != 0) {
      // Each holds up the lines after its own.
      statistics_.host_evictions += evictions;
      host.free += static_cast<double>(evictions) * costs_.eviction[to_host];
      if (count > 1) {
        times.last = std::max(times.last, host.free - packet.host - costs_.eviction[to_host]);
      }
    }
    if (packet.both != 0) [[unlikely]] {
      times = later_of(times, both_.pass(ready, count, packet.both));
    }
    return wire_[to_host].pass(times, count, packet.wire);
  }

  Times carry_part(Times ready, bool to_host, unsigned bytes, std::size_t evictions);
  Trip route_one(Cycle now, Request request);
  Trips route(Span ready, Request request, std::size_t count);
  Trips to_card_memory(Span ready, const Request& request, std::size_t count, Home home);
  Trips by_dma(Span ready, const Request& request, std::size_t count, Cycle latency);
  Cycle latency_of_host(const Request& request, std::size_t count, Home home);
  [[nodiscard]] Home home_of(Address key) const;
  void move_origin(Cycle origin);
  void share_host();
  void leave_host();

  const Parameters& parameters_;
  Statistics& statistics_;
  ByDirection<Machines>& machines_;
  unsigned line_bytes_;
  bool is_uniform_;
  ByDirection<Cycle> latency_;
  Cycle caching_cycles_, hit_saving_cycles_, memory_cycles_, host_bias_cycles_;
  double transfer_time_, stream_time_;
  unsigned cards_ = 1;
  LinkCosts costs_{parameters_, cards_};

  Cycle origin_ = 0;
  ByDirection<Queue> wire_, host_, engines_;
  Queue both_;
  ByDirection<std::array<Transfer, 8>> transfers_{};
  CardMemory memory_{parameters_, statistics_};
  Evictions evictions_{parameters_};
  HostCache host_cache_{parameters_};

  std::vector<AddressSpace*> spaces_;
  /// Null unless this card is one of those that it counts.
  std::atomic<unsigned>* attached_cards_ = nullptr;
};

}  // namespace caper::psl
