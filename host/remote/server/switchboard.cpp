#include "host/remote/server/switchboard.hpp"

namespace caper::remote::server {

void Switchboard::admit(std::shared_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
  contexts_ += session->place().has_value();
  arrivals_.push_back(std::move(session));
  has_arrivals_ = true;
  alert();
}

void Switchboard::ask_to_stop() {
  stop_ = true;
  alert();
}

bool Switchboard::is_wanted() {
  if (contexts_ > 1 || stop_) return true;
  if (has_arrivals_) take_arrivals();
  return std::ranges::any_of(sessions_, [](const std::shared_ptr<Session>& session) {
    return !session->place() && session->has_call();
  });
}

bool Switchboard::has_news() {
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

void Switchboard::take_arrivals() {
  const std::lock_guard lock(mutex_);
  sessions_.insert(sessions_.end(), arrivals_.begin(), arrivals_.end());
  arrivals_.clear();
  has_arrivals_ = false;
  tell_of_crowd();
}

void Switchboard::retire_finished() {
  std::erase_if(sessions_, [this](const std::shared_ptr<Session>& session) {
    if (!session->is_finished() || (request_ != nullptr && session.get() == caller_)) return false;
    contexts_ -= session->place().has_value();
    session->retired = true;
    return true;
  });
  tell_of_crowd();
  retirements_.ring();
}

void Switchboard::tell_of_crowd() {
  for (const auto& session : sessions_) session->line().set_crowded(contexts_ > 1);
}

bool Switchboard::caller_shares_core() const {
  return caller_ != nullptr && caller_->line().segment().caller_core == caller_->line().tell_core();
}

void Switchboard::answer(const runtime::Reply& reply) {
  if (caller_ != nullptr) caller_->answer(reply);
  request_ = nullptr;
}

void Switchboard::sleep(std::chrono::nanoseconds limit) {
  if (has_news()) return;
  for (const auto& session : sessions_) session->line().segment().server_asleep = 1;
  // A session that arrives meanwhile has not been told, but its bell has rung.
  if (!has_news()) {
    watched_.clear();
    for (const auto& session : sessions_) watched_.push_back(session->line().watch());
    watched_.push_back(bell_.watch());
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(limit);
    const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (limit - seconds).count()};
    ::ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
    for (std::size_t i = 0; i < sessions_.size(); ++i) sessions_[i]->line().note(watched_[i]);
    bell_.note(watched_.back());
  }
  for (const auto& session : sessions_) session->line().segment().server_asleep = 0;
}

}  // namespace caper::remote::server
