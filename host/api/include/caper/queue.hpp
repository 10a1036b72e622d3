// Jobs for an AFU, through a queue in the program's own memory as caper/afu/job.h describes. Any
// JobAfu has one, and any RTL on caper_shell or caper_job_queue.
//
// Any number of threads may use a Queue or a Future at once, but not while it is moved or
// destroyed.
#pragma once

#include <array>
#include <caper/card.hpp>
#include <ranges>
#include <span>

namespace caper::detail {
class JobRing;
struct Ticket;
using JobWords = std::array<std::uint64_t, 16>;
}  // namespace caper::detail

#pragma GCC visibility push(default)
namespace caper {

namespace detail {

struct AnyFuture {
  AnyFuture() = default;
  AnyFuture(std::shared_ptr<JobRing> its_ring, std::shared_ptr<Ticket> its_ticket)
      : ring(std::move(its_ring)), ticket(std::move(its_ticket)) {}
  AnyFuture(const AnyFuture& other) = default;
  AnyFuture(AnyFuture&& other) noexcept = default;
  AnyFuture& operator=(AnyFuture other) noexcept {
    ring.swap(other.ring);
    ticket.swap(other.ticket);
    return *this;
  }
  ~AnyFuture();

  [[nodiscard]] bool ready() const;
  [[nodiscard]] const JobWords& wait(Limit limit) const;
  [[nodiscard]] const JobWords& get(Limit limit) const;

  std::shared_ptr<JobRing> ring;
  std::shared_ptr<Ticket> ticket;
};

}  // namespace detail

/// A job that has been submitted. Copies share it, and it may outlive its Queue. Dropping it does
/// not cancel the job.
template <typename Job>
class Future {
 public:
  /// Whether get() would not block: the job has finished, or never will.
  [[nodiscard]] bool ready() const { return any_.ready(); }

  /// Blocks, and gives the job with its results. Throws JobError unless its status is
  /// CAPER_JOB_DONE, and TimeoutError, AfuError or DetachedError if it has not finished.
  Job get(Limit limit = {}) const { return std::bit_cast<Job>(any_.get(limit)); }
  /// The same, but a job that has failed is given too.
  Job wait(Limit limit = {}) const { return std::bit_cast<Job>(any_.wait(limit)); }

 private:
  friend class Queue;
  explicit Future(detail::AnyFuture&& any) : any_(std::move(any)) {}

  detail::AnyFuture any_;
};

enum class Completion : std::uint8_t {
  Poll,       ///< A waiting thread watches the job's status, less and less often.
  Interrupt,  ///< It sleeps. Each job ends with interrupt 1, which is then not an Event.
};

struct QueueOptions {
  std::size_t depth = 256;  ///< Jobs in flight: a power of two, up to 2^20.
  Completion completion = Completion::Poll;
};

/// Owns the queue's memory. What a job points to stays yours, and must live until the job has
/// finished or the AFU is detached; so declare it before the Queue.
class Queue {
 public:
  /// Throws OpenError if the AFU has no queue, and BusyError if the Context has one: destroy that
  /// first.
  explicit Queue(Context& context, QueueOptions options = {});
  Queue(Queue&& other) noexcept = default;
  Queue& operator=(Queue&& other) noexcept;
  /// If any job is unfinished, this detaches the Context, which is the one way to cancel it.
  ~Queue();

  /// Copies the job in and rings the doorbell. It waits only if the job submitted `depth` before it
  /// is still unfinished, and throws TimeoutError at the limit.
  template <JobLayout Job>
  Future<Job> submit(const Job& job, Limit limit = {}) {
    const auto words = std::bit_cast<detail::JobWords>(job);
    return Future<Job>(std::move(submit_words({&words, 1}, limit).front()));
  }

  /// The same with one doorbell for all that fit, so that their cycle count repeats. After a
  /// TimeoutError, those that did fit still run.
  template <std::ranges::input_range Jobs, JobLayout Job = std::ranges::range_value_t<Jobs>>
  std::vector<Future<Job>> submit_all(Jobs&& jobs, Limit limit = {}) {
    std::vector<detail::JobWords> words;
    if constexpr (std::ranges::sized_range<Jobs>) words.reserve(std::ranges::size(jobs));
    for (const Job& job : jobs) words.push_back(std::bit_cast<detail::JobWords>(job));
    std::vector<Future<Job>> futures;
    futures.reserve(words.size());
    for (detail::AnyFuture& any : submit_words(words, limit))
      futures.push_back(Future<Job>(std::move(any)));
    return futures;
  }

 private:
  friend class TestBench;

  std::vector<detail::AnyFuture> submit_words(std::span<const detail::JobWords> jobs, Limit limit);

  std::shared_ptr<detail::JobRing> ring_;
};

}  // namespace caper
#pragma GCC visibility pop
