#include "afu/rtl/axi/monitor.hpp"

#include "psl_model/interface/axi_words.hpp"

namespace caper::rtl::axi {

Monitor::Monitor(const psl::AxiLayout& layout, std::span<const SignalName> names,
                 Schedule& schedule, psl::ChaosKinds chaos)
    : layout_(layout),
      names_(names),
      schedule_(schedule),
      is_strict_(chaos.has(psl::ChaosKind::Rules)) {}

void Monitor::add(const psl::AxiEvent& event) {
  if (std::exchange(events_are_sent_, false)) events_.clear();
  events_.push_back(event);
  last_event_ = schedule_.now;
  schedule_.wake();
}

void Monitor::begin(Transfer& transfer) {
  const psl::AxiBurst& burst = transfer.event.burst;
  transfer.event.began = schedule_.now;
  open_bursts_[burst.write] += !burst.stream;
  add({.burst = burst});
}

void Monitor::end(Transfer& transfer) {
  const psl::AxiBurst& burst = transfer.event.burst;
  transfer.event.ends = true;
  open_bursts_[burst.write] -= !burst.stream;
  add(transfer.event);
}

void Monitor::violate(unsigned port, std::string_view signal, const Rule& rule,
                      const std::string& detail) {
  if (rule.needs_chaos && !is_strict_) return;
  const std::string name = name_of(port, signal);
  if (std::ranges::count(reported_, name + rule.name) != 0) return;
  reported_.push_back(name + rule.name);
  messages_.push_back(
      {psl::FromAfu::kViolation,
       fmt::format("protocol violation at cycle {}: {} {}{} [{}]", schedule_.now, name, rule.broken,
                   detail.empty() ? "" : " (" + detail + ")", rule.name)});
  schedule_.wake();
}

void Monitor::warn(const std::string& text) {
  messages_.push_back({psl::FromAfu::kWarning, text});
  schedule_.wake();
}

std::string Monitor::name_of(unsigned port, std::string_view signal) const {
  for (const SignalName& named : names_) {
    if (named.port == port && named.signal == signal) return named.name;
  }
  return fmt::format("{}'s {}", layout_.ports[port].name.view(), signal);
}

std::string Monitor::describe(const psl::AxiBurst& burst) const {
  return psl::describe(burst, layout_);
}

unsigned Monitor::send(psl::FromAfu& out) {
  unsigned signals = 0;
  if (!events_.empty() && !std::exchange(events_are_sent_, true)) {
    signals = psl::FromAfu::kAxi;
    out.axi_events = events_;
  }
  if (!messages_.empty()) [[unlikely]] {
    signals |= messages_.front().signal;
    shown_ = std::move(messages_.front().text);
    messages_.pop_front();
    out.warning = shown_.c_str();
  }
  return signals;
}

}  // namespace caper::rtl::axi
