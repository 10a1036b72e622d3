#include "afu/kit/context_arbiter.hpp"

namespace caper::afu::detail {
namespace {

constexpr psl::Cycle kLongestReservation = 8192;

}  // namespace

ContextArbiter::ContextArbiter(const AfuTraits& traits, const psl::AfuOptions& options)
    : traits_(traits), options_(options), members_(traits.descriptor.contexts) {
  card_.engine = std::make_unique<Engine>(traits_, options_);
  card_.engine->scheduler.set_alarm(card_.due);
  reset();
}

void ContextArbiter::use(psl::RangePath& path) noexcept {
  path_ = &path;
  path.limit_commands(
      std::min<unsigned>(traits_.tags * traits_.descriptor.contexts, psl::kTagCount - 1));
}

psl::Cycle ContextArbiter::next_event() const noexcept {
  if (signals_ != 0 || !pending_signals_.empty()) return now_;
  if (!running_) return psl::kNever;
  psl::Cycle next = card_.due;
  for (const Member* member : turns_) {
    next = std::min(next, member->has_command && credits_ > 0 ? now_ : member->due);
  }
  return std::max(next, now_);
}

void ContextArbiter::run_cycle(const psl::ToAfu& in, psl::FromAfu& out) {
  using psl::ToAfu;
  show(out);
  if (running_ && credits_ > 0) send(out);
  if ((in.signals & ToAfu::kJob) != 0) take_job(in);
  if ((in.signals & ToAfu::kMmio) != 0) take_mmio(in.mmio);
  move_data(in);
  if (!running_) return;

  if ((in.signals & ToAfu::kResponse) != 0) take_response(in);
  if (card_.due <= now_) work(card_);
  for (Member* member : turns_) {
    if (member->due <= now_) work(*member);
  }
  if (llcmd_member_ != nullptr && llcmd_is_done()) {
    llcmd_member_ = nullptr;
    signals_ |= psl::FromAfu::kJobAck;
  }
}

void ContextArbiter::show(psl::FromAfu& out) {
  out.signals = std::exchange(signals_, 0);
  out.mmio_data = mmio_data_;
  out.job_error = 0;
  if (!pending_signals_.empty()) {
    shown_ = std::move(pending_signals_.front());
    pending_signals_.pop_front();
    out.signals |= shown_.signal;
    out.context = shown_.context;
    out.job_error = shown_.error;
    out.warning = out.error_cause = shown_.text.c_str();
    running_ = running_ && shown_.signal != psl::FromAfu::kJobDone;
  }
  out.running = running_;
}

void ContextArbiter::send(psl::FromAfu& out) {
  if (now_ >= reserved_until_) reserver_ = nullptr;
  for (std::size_t tried = 0; tried < turns_.size(); ++tried) {
    if (next_turn_ >= turns_.size()) next_turn_ = 0;
    Member& member = *turns_[next_turn_++];
    if (!member.has_command) continue;
    member.engine->port.send(now_, out, reserver_ == nullptr || reserver_ == &member);
    member.due = now_;
    if ((out.signals & psl::FromAfu::kCommand) == 0) continue;

    if (out.command.opcode == psl::Opcode::ReadClRes) {
      reserver_ = &member;
      reserved_until_ = now_ + kLongestReservation;
    }
    tag_owners_[free_tags_.back()] = {&member, out.command.tag};
    out.command.tag = free_tags_.back();
    free_tags_.pop_back();
    --credits_;
    ++member.on_bus;
    return;
  }
}

void ContextArbiter::take_job(const psl::ToAfu& in) {
  if (in.job == psl::JobOpcode::Reset) {
    reset();
    signals_ |= psl::FromAfu::kJobDone;
  } else if (in.job == psl::JobOpcode::Start) {
    running_ = true;
    signals_ |= psl::FromAfu::kRunningChanged;
    card_.engine->start_without_program();
  } else if (in.job == psl::JobOpcode::Llcmd) {
    take_llcmd(static_cast<psl::Llcmd>(in.job_operand >> 48),
               static_cast<std::uint16_t>(in.job_operand));
  }
}

void ContextArbiter::take_llcmd(psl::Llcmd operation, std::uint16_t handle) {
  Member& member = members_.at(handle);
  llcmd_ = operation;
  llcmd_member_ = &member;
  if (operation == psl::Llcmd::Add) {
    member.engine = std::make_unique<Engine>(traits_, options_, card_.engine.get(), handle);
    member.engine->scheduler.set_alarm(member.due);
    if (path_ != nullptr) member.engine->port.use(*path_);
    turns_.push_back(&member);
    member.engine->start_context(now_);
    member.due = now_;
  } else if (operation == psl::Llcmd::Terminate) {
    member.engine->port.abandon_bookings();
    member.engine->reset();
    member.due = now_;
    std::erase_if(pending_signals_, [handle](const PendingSignal& notice) {
      return notice.signal == psl::FromAfu::kContextEnded && notice.context == handle;
    });
  } else {
    std::erase(turns_, &member);
    member = {};
  }
}

bool ContextArbiter::llcmd_is_done() const {
  // Until main() has begun, the program could write registers that don't exist yet.
  if (llcmd_ == psl::Llcmd::Add) return !llcmd_member_->engine->awaits_element();
  return llcmd_member_->on_bus == 0;
}

void ContextArbiter::take_mmio(psl::MmioAccess access) {
  Member* member = &card_;
  if (!access.descriptor && access.offset >= kFirstWindow) {
    const std::size_t handle = (access.offset - kFirstWindow) / kWindowBytes;
    member = handle < members_.size() ? &members_[handle] : nullptr;
    access.offset %= kWindowBytes;
  }
  mmio_data_ = member != nullptr && member->engine ? member->engine->registers.access(access) : 0;
  signals_ |= psl::FromAfu::kMmioAck;
}

void ContextArbiter::move_data(const psl::ToAfu& in) {
  using psl::ToAfu;
  for (const auto& [signal, beat] :
       {std::pair(ToAfu::kDeliver, &ToAfu::deliver), std::pair(ToAfu::kCollect, &ToAfu::collect)}) {
    if ((in.signals & signal) == 0) continue;
    const TagOwner& owner = tag_owners_[(in.*beat).tag];
    ToAfu own = in;
    own.signals = signal;
    (own.*beat).tag = owner.tag;
    if (owner.member != nullptr) owner.member->engine->port.move_data(own);
  }
}

void ContextArbiter::take_response(const psl::ToAfu& in) {
  const TagOwner owner = std::exchange(tag_owners_[in.response_tag], {});
  Member& member = *owner.member;
  free_tags_.push_back(in.response_tag);
  credits_ += in.credits;
  --member.on_bus;
  if (!member.engine->running()) return;
  psl::ToAfu own;
  own.response_tag = owner.tag;
  own.response = in.response;
  const bool swap_is_over = member.engine->port.take_response(own);
  if (swap_is_over && reserver_ == &member) reserver_ = nullptr;
  member.due = now_;
}

void ContextArbiter::work(Member& member) {
  Engine& engine = *member.engine;
  psl::FromAfu said;
  engine.work(now_, said);
  if ((said.signals & psl::FromAfu::kWarning) != 0) {
    const unsigned context = &member == &card_ ? psl::kEveryContext : engine.context();
    pending_signals_.push_back({.signal = psl::FromAfu::kWarning,
                                .context = static_cast<std::uint16_t>(context),
                                .text = said.warning});
  }
  if ((said.signals & psl::FromAfu::kJobDone) != 0) {
    engine.port.abandon_bookings();
    pending_signals_.push_back(
        {.signal = &member == &card_ ? psl::FromAfu::kJobDone : psl::FromAfu::kContextEnded,
         .context = engine.context(),
         .error = said.job_error,
         .text = said.error_cause});
  }
  member.has_command = engine.running() && engine.port.has_command();
  member.due = engine.running() ? engine.scheduler.timers.next() : psl::kNever;
}

void ContextArbiter::reset() {
  for (Member* member : std::exchange(turns_, {})) *member = {};
  card_.engine->reset();
  card_.due = psl::kNever;
  tag_owners_ = {};
  free_tags_.clear();
  for (std::size_t tag = psl::kTagCount; tag != 0;) {
    free_tags_.push_back(static_cast<psl::Tag>(--tag));
  }
  credits_ = static_cast<int>(psl::credits_for(options_.credits, options_.chaos, options_.seed));
  reserver_ = llcmd_member_ = nullptr;
  running_ = false;
  pending_signals_.clear();
}

const void* describe_module(const AfuTraits& traits) {
  static const AfuTraits kept = traits;
  static const psl::Module module{.abi = CAPER_MODULE_ABI,
                                  .class_name = kept.name,
                                  .records_waves = false,
                                  .recipe = "",
                                  .recipe_bytes = 0,
                                  .create = [](const psl::AfuOptions& options) -> psl::AfuPort* {
                                    if (kept.descriptor.contexts == 0)
                                      return new Engine(kept, options);
                                    return new ContextArbiter(kept, options);
                                  }};
  return &module;
}

}  // namespace caper::afu::detail
