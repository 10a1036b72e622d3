#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "psl_model/interface/port.hpp"

namespace caper::rtl::capi2 {

using psl::Address;
using psl::Cycle;
using psl::kLineBytes;
using psl::Opcode;
using psl::Response;

/// Of the requests that make up one command or DMA transfer.
struct Progress {
  bool awaits_data = false;  ///< It holds them up, and all behind them.
  unsigned unsent = 0;
  unsigned unanswered = 0;
  Response outcome = Response::Done;  ///< After a failure, the rest aren't sent.
};

struct Request {
  psl::Command command;
  Progress* progress = nullptr;
  std::byte* line = nullptr;
  /// Set for a command of the AFU's, which sees page faults and restarts by itself. DMA doesn't.
  std::function<void()> on_answer{};
  /// Makes it an atomic update of the command's bytes: changes `line`, or returns false to leave
  /// memory alone. It is called again if the host gets in between.
  std::function<bool()> update{};
  unsigned bad_parity = 0;  ///< For the model to report.
};

/// The bridge's side of the model's command, buffer and response interfaces. It keeps the order of
/// its requests, also when a page fault makes it send them again.
///
/// A fault of DMA must not flush the AFU's commands, nor the other way round. So the requester ends
/// all flushing in the model at once, and keeps for itself what the AFU has yet to restart.
class Requester {
 public:
  explicit Requester(unsigned credits) : credits_(static_cast<int>(credits)) {}

  void push(Request request);
  void receive(const psl::ToAfu& in);
  /// True if it has put a command into `out`.
  bool send(psl::FromAfu& out);
  [[nodiscard]] bool has_requests() const { return !queue_.empty() || is_recovering_; }
  [[nodiscard]] bool is_idle() const { return in_flight_ == 0 && !has_requests(); }

 private:
  struct Entry : Request {
    std::uint64_t order = 0;
    bool is_new = true;
  };
  /// A context and a page of it, or kEveryPage.
  using Scope = std::pair<std::uint16_t, Address>;
  static constexpr Address kEveryPage = ~Address{0};

  bool recover(psl::FromAfu& out);
  std::optional<Response> answer_without_model(const Entry& entry);
  [[nodiscard]] bool is_flushed(const psl::Command& command) const;
  void issue(Entry entry, psl::FromAfu& out);
  void take_response(Entry entry, Response response);
  void finish(const Entry& entry, Response response);

  int credits_;
  unsigned in_flight_ = 0;
  std::uint64_t pushed_ = 0;
  /// It runs alone: there is one reservation, and the card's own stores wouldn't cancel it.
  bool is_updating_ = false;
  bool is_recovering_ = false;
  std::deque<Entry> queue_;
  std::vector<psl::Command> restarts_;
  std::vector<Entry> retries_;
  std::set<Scope> flushed_;
  std::array<std::optional<Entry>, psl::kTagCount> sent_{};
};

}  // namespace caper::rtl::capi2
