// The C++ twin of hdl/cells/caper_shell.sv.
#include "afu/kit/engine.hpp"
#include "afu/kit/hex.hpp"

namespace caper::afu::detail {
namespace {

using JobLine = JobServer::JobLine;

constexpr unsigned kMostJobsAtOnce = 1024;
constexpr std::size_t kFlagsWord = 7;
constexpr std::size_t kFirstResultWord = 8;
constexpr std::size_t kFaultAddressWord = 14;
constexpr std::size_t kStatusWord = 15;

}  // namespace

class JobDispatcher {
 public:
  JobDispatcher(JobServer& afu, HostPtr<void> wed) : afu_(afu) {
    if (wed) doorbell_jobs_.push_back(wed.address());
  }

  Task<> serve() {
    try {
      for (;;) {
        while (doorbell_jobs_.empty() && head_ == tail_) co_await job_ready_;
        co_await run(take());
      }
    } catch (...) {
      engine_.stop_for(std::current_exception(), "a job");
    }
  }

 private:
  [[nodiscard]] std::uint64_t slots() const { return std::uint64_t{1} << queue_value_ % 32; }

  std::uint64_t take() {
    if (doorbell_jobs_.empty())
      return psl::line_of(queue_value_) + head_++ % slots() * sizeof(JobLine);
    const std::uint64_t address = doorbell_jobs_.front();
    doorbell_jobs_.pop_front();
    return address;
  }

  Task<> watch_doorbell() {
    for (;;) {
      const std::uint64_t address = co_await doorbell_.written();
      if (doorbell_jobs_.size() == CAPER_JOB_QUEUE_DEPTH) {
        engine_.stop(CAPER_ERROR_TOO_MANY_JOBS, address, "too many jobs wait at the doorbell");
      }
      doorbell_jobs_.push_back(address);
      job_ready_.notify();
    }
  }

  Task<> watch_queue() {
    for (;;) {
      queue_value_ = co_await queue_.written();
      head_ = tail_ = 0;
    }
  }

  Task<> watch_tail() {
    for (;;) {
      tail_ = static_cast<std::uint32_t>(co_await queue_tail_.written());
      if (tail_ - head_ > slots()) {
        engine_.stop(CAPER_ERROR_TOO_MANY_JOBS, psl::line_of(queue_value_),
                     "the queue's tail is further ahead than it has slots");
      }
      job_ready_.notify();
    }
  }

  Task<> run(std::uint64_t address) {
    const auto words = HostPtr<std::uint64_t>::at(address);
    JobLine line;
    try {
      if (address % sizeof line != 0) throw BadAddress(address, false, "it is not aligned to 128");
      co_await read(words, line);
      const bool wants_interrupt = (line[kFlagsWord] & CAPER_JOB_FLAG_INTERRUPT) != 0;
      co_await run_engine(line);
      co_await write(words + kFirstResultWord, std::span(line).subspan(kFirstResultWord));
      finished_.set(finished_.get() + 1);
      if (wants_interrupt) co_await interrupt(CAPER_JOB_INTERRUPT);
    } catch (const BadAddress& bad) {
      engine_.stop(CAPER_ERROR_BAD_JOB, address,
                   "the job at " + hex(address) + " is bad: " + bad.what());
    }
  }

  Task<> run_engine(JobLine& line) {
    std::fill(line.begin() + kFirstResultWord, line.end(), 0);
    std::uint64_t status = CAPER_JOB_DONE;
    std::uint64_t fault_address = 0;
    try {
      co_await afu_.run_line(line);
    } catch (const BadAddress& bad) {
      status = CAPER_JOB_BAD_ADDRESS;
      fault_address = bad.address();
    } catch (const InvalidJob& invalid) {
      if (*invalid.what() != '\0') engine_.warn(std::string("a job is invalid: ") + invalid.what());
      status = CAPER_JOB_INVALID;
    }
    line[kFaultAddressWord] = fault_address;
    line[kStatusWord] = status;
    // The program may free the job's memory as soon as it sees the status.
    while (engine_.scheduler.has_cancelled_accesses())
      co_await engine_.scheduler.cancelled_accesses_ended();
  }

  JobServer& afu_;
  Engine& engine_ = Engine::current();
  Mmio<Register<std::uint64_t>{CAPER_REGISTER_DOORBELL}> doorbell_;
  Mmio<Register<const std::uint64_t>{CAPER_REGISTER_FINISHED}> finished_;
  Mmio<Register<std::uint64_t>{CAPER_REGISTER_QUEUE}> queue_;
  Mmio<Register<std::uint64_t>{CAPER_REGISTER_QUEUE_TAIL}> queue_tail_;
  std::deque<std::uint64_t> doorbell_jobs_;
  std::uint64_t queue_value_ = 0;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  Signal job_ready_;
  std::array<Task<>, 3> watchers_{watch_doorbell(), watch_queue(), watch_tail()};
};

Task<> JobServer::main(HostPtr<void> wed) {
  if (at_once_ == 0 || at_once_ > kMostJobsAtOnce) {
    throw std::invalid_argument("a JobAfu runs from 1 to 1,024 jobs at once, not " +
                                std::to_string(at_once_));
  }
  JobDispatcher intake(*this, wed);
  std::vector<Task<>> lanes;
  lanes.reserve(at_once_);
  while (lanes.size() < at_once_) lanes.push_back(intake.serve());
  Signal never;
  co_await never;
}

}  // namespace caper::afu::detail
