#pragma once

#include <span>
#include <string>
#include <vector>

#include "afu/rtl/axi/fifo.hpp"
#include "afu/rtl/axi/rules.hpp"
#include "afu/rtl/axi/transfer.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::rtl::axi {

/// What the design calls a signal of one of its ports.
struct SignalName {
  unsigned port;
  const char* signal;  ///< Such as "arvalid".
  const char* name;
};

/// When the bridge next has something to do that neither the PSL nor a clock edge brings about.
struct Schedule {
  Cycle now = 0;
  Cycle due = 0;

  void wake() { due = 0; }
};

/// Collects what the bridge has to tell: the beginnings and ends of bursts, violations and
/// warnings.
class Monitor {
 public:
  Monitor(const psl::AxiLayout& layout, std::span<const SignalName> names, Schedule& schedule,
          psl::ChaosKinds chaos);

  void begin(Transfer& transfer);
  void end(Transfer& transfer);

  /// Each rule is reported once for a signal, as a broken design would break it again and again.
  void violate(unsigned port, std::string_view signal, const Rule& rule,
               const std::string& detail = {});
  void warn(const std::string& text);

  [[nodiscard]] std::string name_of(unsigned port, std::string_view signal) const;
  [[nodiscard]] std::string describe(const psl::AxiBurst& burst) const;

  /// Of masters, by whether they write.
  [[nodiscard]] unsigned open_bursts(bool write) const { return open_bursts_[write]; }
  [[nodiscard]] unsigned open_bursts() const { return open_bursts_[0] + open_bursts_[1]; }
  [[nodiscard]] Cycle last_event() const { return last_event_; }

  /// Puts this cycle's events and the oldest message into `out`, and returns their signals.
  unsigned send(psl::FromAfu& out);
  [[nodiscard]] bool has_messages() const { return !messages_.empty(); }

 private:
  struct Message {
    unsigned signal = 0;
    std::string text;
  };

  void add(const psl::AxiEvent& event);

  const psl::AxiLayout& layout_;
  std::span<const SignalName> names_;
  Schedule& schedule_;
  bool is_strict_;
  std::vector<psl::AxiEvent> events_;
  bool events_are_sent_ = false;
  Fifo<Message> messages_;
  std::string shown_;
  std::vector<std::string> reported_;
  std::array<unsigned, 2> open_bursts_{};
  Cycle last_event_ = 0;
};

}  // namespace caper::rtl::axi
