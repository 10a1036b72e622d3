// Running jobs. Include <caper/tensor.hpp>.
//
// Any number of threads may use an Accelerator or a Submission at once, but not while it is moved
// or destroyed. Jobs run one at a time, in the order in which they were submitted.
#pragma once

#include <caper/tensor/capabilities.hpp>
#include <caper/tensor/cost.hpp>

namespace caper::tensor {

namespace detail {
struct Submitted;
}

/// A job has failed at one of its operations. The next job works.
///
/// With the status CAPER_JOB_INVALID nothing has run, unless the cause is an embedding's index.
/// Then, as with CAPER_JOB_BAD_ADDRESS, the operations before it are done, and any part of its own
/// output may have been written.
class OperationError : public JobError {
 public:
  OperationError(const std::string& context, std::size_t index, std::string_view name,
                 const std::string& cause, std::uint64_t status = CAPER_JOB_INVALID,
                 std::optional<std::uint64_t> address = {});

  /// Its place in the job, from 0.
  [[nodiscard]] std::size_t index() const { return index_; }

 private:
  std::size_t index_;
};

/// As the AFU counted them, from the fetch of the first operation to the last store. All modelled.
struct Report {
  std::uint64_t cycles = 0;
  double seconds = 0;
  std::uint64_t array_busy_cycles = 0;  ///< In which a row entered the array.
};

/// A job that has been submitted. Copies share it, and dropping it does not cancel the job.
class Submission {
 public:
  Submission(const Submission&) = default;
  Submission& operator=(const Submission&) = default;
  ~Submission() = default;

  /// Whether wait() would not block.
  [[nodiscard]] bool ready() const;
  /// Blocks. Throws OperationError, or what Future::get() does.
  Report wait(Limit limit = {}) const;

 private:
  friend class Accelerator;
  explicit Submission(std::shared_ptr<detail::Submitted> submitted)
      : submitted_(std::move(submitted)) {}

  std::shared_ptr<detail::Submitted> submitted_;
};

struct Options {
  std::string afu = "tensor";  ///< Or "tensor-rtl", or a module's path.
  CardOptions card{.speed = Speed::Fast};
  /// RTL has the sizes that it was built with, whatever these say.
  Design design{};
  /// It refuses what lies outside these, even if the AFU could do it.
  Capabilities capabilities = Capabilities::everything();
  /// Of the host, for the C++ AFU's arithmetic: 1 to 256. They change no result and no cycle.
  unsigned threads = 1;
};

/// A card with the tensor AFU attached. A job's tensors must stay alive, and its inputs unchanged,
/// until it has finished or this is destroyed, which cancels it.
class Accelerator {
 public:
  /// Throws OpenError, and std::invalid_argument for a design or a thread count out of range.
  explicit Accelerator(const Options& options = {});
  Accelerator(Accelerator&& other) noexcept;
  Accelerator& operator=(Accelerator&& other) noexcept;
  ~Accelerator();

  /// Throws OperationError if the job is wrong, or needs more than capabilities().
  [[nodiscard]] Submission submit(const Job& job);
  /// These two block.
  Report run(const Job& job) { return submit(job).wait(); }
  Report run(const Operation& operation, Precision precision = Precision::Float32) {
    return run(Job{.operations = {operation}, .precision = precision});
  }

  /// Why submit() would refuse it, or nothing.
  [[nodiscard]] std::optional<std::string> why_not(const Operation& operation,
                                                   Precision precision = Precision::Float32) const;
  /// On this design and this card's link.
  [[nodiscard]] Cost estimate(const Job& job, const EnergyAssumptions& energy = {}) const;

  /// The name of the AFU that it has.
  [[nodiscard]] std::string afu() const;
  /// As the AFU has reported them.
  [[nodiscard]] const Capabilities& capabilities() const;
  [[nodiscard]] const Design& design() const;
  /// The service layer's counts since it was made.
  [[nodiscard]] Statistics statistics() const;

 private:
  struct Parts;
  [[nodiscard]] Parts& parts() const;

  std::unique_ptr<Parts> parts_;
};

}  // namespace caper::tensor
