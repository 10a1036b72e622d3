#pragma once

#include <memory>
#include <set>
#include <vector>

#include "host/runtime/event_sink.hpp"
#include "host/runtime/twin/write_log.hpp"

namespace caper::runtime::twin {

/// The program's events as one of two twins posts them, so that it gets those of only one.
class JobEvents final : public EventSink {
 public:
  /// Only one of the two may close them.
  JobEvents(std::shared_ptr<EventSink> program, const WriteLog& log, bool closes)
      : program_(std::move(program)), log_(log), closes_(closes) {}

  /// Forgets the events so far, whether they were held or passed on.
  void begin(bool holds) {
    holds_ = holds;
    held_.clear();
    interrupts_.clear();
    first_fault_.reset();
    writes_before_interrupt_ = 0;
  }
  /// A program that has seen a job's status may look for its fault without waiting.
  void release_faults() {
    std::erase_if(held_, [this](const Event& event) {
      if (event.kind == Event::Kind::Fault) program_->post(event);
      return event.kind == Event::Kind::Fault;
    });
  }
  /// Passes on those that are held, and those to come.
  void release() {
    holds_ = false;
    for (const Event& event : std::exchange(held_, {})) program_->post(event);
  }
  [[nodiscard]] bool holds() const { return holds_; }
  [[nodiscard]] const std::set<std::uint64_t>& interrupts() const { return interrupts_; }
  [[nodiscard]] const std::optional<Event>& first_fault() const { return first_fault_; }
  /// The length of the log at the last interrupt.
  [[nodiscard]] std::size_t writes_before_interrupt() const { return writes_before_interrupt_; }

  void post(const Event& event) override {
    if (event.kind == Event::Kind::Interrupt) {
      interrupts_.insert(event.value);
      writes_before_interrupt_ = log_.writes().size();
    } else if (event.kind == Event::Kind::Fault && !first_fault_) {
      first_fault_ = event;
    }
    holds_ ? held_.push_back(event) : program_->post(event);
  }
  void note_end() override {
    if (closes_) program_->note_end();
  }
  void close() override {
    if (!closes_) return;
    release();
    program_->close();
  }
  [[nodiscard]] bool holds_interrupt(unsigned number) override {
    return program_->holds_interrupt(number);
  }
  [[nodiscard]] bool has_waiter() const override { return program_->has_waiter(); }
  [[nodiscard]] bool is_awaited() override { return program_->is_awaited(); }

 private:
  std::shared_ptr<EventSink> program_;
  const WriteLog& log_;
  bool closes_;
  bool holds_ = false;
  std::vector<Event> held_;
  std::set<std::uint64_t> interrupts_;
  std::optional<Event> first_fault_;
  std::size_t writes_before_interrupt_ = 0;
};

}  // namespace caper::runtime::twin
