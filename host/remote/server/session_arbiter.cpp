#include "host/remote/server/session_arbiter.hpp"

namespace caper::remote::server {

void SessionArbiter::admit(std::shared_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
  contexts_ += session->slot().has_value();
  arrivals_.push_back(std::move(session));
  has_arrivals_ = true;
  alert();
}

void SessionArbiter::ask_to_stop() {
  stop_ = true;
  alert();
}

bool SessionArbiter::is_wanted() {
  if (contexts_ > 1 || stop_) return true;
  if (has_arrivals_) take_arrivals();
  return std::ranges::any_of(sessions_, [](const std::shared_ptr<Session>& session) {
    return !session->slot() && session->has_call();
  });
}

bool SessionArbiter::has_pending() {
  if (request_ != nullptr || stop_) return true;
  if (has_arrivals_) take_arrivals();
  bool any_finished = false;
  for (std::size_t tried = 0; tried < sessions_.size() && request_ == nullptr; ++tried) {
    if (++next_ >= sessions_.size()) next_ = 0;
    caller_ = sessions_[next_].get();
    request_ = caller_->next_request();
    any_finished |= request_ == nullptr && caller_->is_finished();
  }
  if (any_finished) retire_finished();
  return request_ != nullptr;
}

void SessionArbiter::take_arrivals() {
  const std::lock_guard lock(mutex_);
  sessions_.insert(sessions_.end(), arrivals_.begin(), arrivals_.end());
  arrivals_.clear();
  has_arrivals_ = false;
  publish_contention();
}

void SessionArbiter::retire_finished() {
  std::erase_if(sessions_, [this](const std::shared_ptr<Session>& session) {
    if (!session->is_finished() || (request_ != nullptr && session.get() == caller_)) return false;
    contexts_ -= session->slot().has_value();
    session->retired = true;
    return true;
  });
  publish_contention();
  retirements_.signal();
}

void SessionArbiter::publish_contention() {
  for (const auto& session : sessions_) session->connection().set_crowded(contexts_ > 1);
}

bool SessionArbiter::caller_shares_core() const {
  return caller_ != nullptr &&
         caller_->connection().segment().caller_core == caller_->connection().publish_core();
}

void SessionArbiter::answer(const runtime::Reply& reply) {
  if (caller_ != nullptr) caller_->answer(reply);
  request_ = nullptr;
}

void SessionArbiter::sleep(std::chrono::nanoseconds limit) {
  if (has_pending()) return;
  for (const auto& session : sessions_) session->connection().segment().server_asleep = 1;
  // A session that arrives meanwhile has not been told, but the card has been woken.
  if (!has_pending()) {
    watched_.clear();
    for (const auto& session : sessions_) watched_.push_back(session->connection().watch());
    watched_.push_back(wake_up_.watch());
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(limit);
    const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (limit - seconds).count()};
    ::ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
    for (std::size_t i = 0; i < sessions_.size(); ++i) sessions_[i]->connection().note(watched_[i]);
    wake_up_.note(watched_.back());
  }
  for (const auto& session : sessions_) session->connection().segment().server_asleep = 0;
}

}  // namespace caper::remote::server
