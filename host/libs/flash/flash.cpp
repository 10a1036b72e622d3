#include <fmt/core.h>
#include <sys/stat.h>

#include <caper/flash.hpp>
#include <caper/queue.hpp>
#include <cmath>
#include <mutex>
#include <thread>

#include "afu/flash/isa/flash_job.hpp"
#include "host/libs/flash/drive_file.hpp"

namespace caper {
namespace detail {
namespace {

using flash::Operation;

static_assert(Flash::kBlockBytes == flash::kBlockBytes);

Card open_card(const FlashOptions& options) {
  const FlashTiming& timing = options.timing;
  if (timing.queue_depth < 1 || timing.queue_depth > flash::kMostRequests) {
    throw std::invalid_argument(fmt::format("a flash drive's queue depth is from 1 to {}, not {}",
                                            flash::kMostRequests, timing.queue_depth));
  }
  for (const auto time : {timing.read_latency, timing.write_latency, timing.flush_latency,
                          timing.read_interval, timing.write_interval}) {
    if (time.count() < 0 || time > std::chrono::seconds(1)) {
      throw std::invalid_argument(
          fmt::format("a flash drive's times are from 0 to 1 s, not {} ns", time.count()));
    }
  }
  if (!options.card.server.empty())
    throw std::invalid_argument("a flash drive runs in the program, and not on a server");
  Card card("flash", options.card);
  // Only `caper run --afu` can have put another in its place.
  if (card.descriptor().device != flash::kDevice)
    throw OpenError(card.name(), "it is not the flash AFU");
  return card;
}

}  // namespace

class Drive : public std::enable_shared_from_this<Drive> {
 public:
  Drive(const std::filesystem::path& path, const FlashOptions& options)
      : name_(path), card_(open_card(options)), file_(open_exclusive(path)) {
    const auto cycles = [this](std::chrono::nanoseconds time) {
      return static_cast<std::uint64_t>(
          std::llround(static_cast<double>(time.count()) * card_.clock_mhz() / 1e3));
    };
    const FlashTiming& timing = options.timing;
    flash::Setup setup{::getpid(),
                       file_.get(),
                       timing.queue_depth,
                       cycles(timing.read_latency),
                       cycles(timing.write_latency),
                       cycles(timing.flush_latency),
                       cycles(timing.read_interval),
                       cycles(timing.write_interval)};
    if (submit({.operation = Operation::Open, .buffer = &setup}).get().results.error != 0)
      throw OpenError(name_, "the flash AFU has to run in the program, and not on a server");
  }

  Future<flash::Job> submit(flash::Request request) {
    // Or a flush could fill the queue while it waits for a request that is not in it yet.
    const std::lock_guard lock(submitting_);
    request.number = submitted_;
    Future<flash::Job> job = queue_.submit(flash::Job{request});
    ++submitted_;
    return job;
  }

  void check(const flash::Job& job) const {
    const int error = job.results.error;
    if (error == 0) return;
    const flash::Request& request = job.arguments;
    const std::string what =
        request.operation == Operation::Flush ? "flush it"
        : request.operation == Operation::Resize
            ? fmt::format("make it {} blocks long", request.blocks)
            : fmt::format("{} {} block{} at block {}",
                          request.operation == Operation::Read ? "read" : "write", request.blocks,
                          request.blocks == 1 ? "" : "s", request.first_block);
    const std::string cause = fmt::format(
        "can't {}: {}", what, error == ERANGE ? "that is past the end" : text_of(error));
    if (error == ENOSPC || error == EDQUOT || error == EFBIG)
      throw DiskFullError(name_, cause, error);
    throw IoError(name_, cause, error);
  }

  [[nodiscard]] std::uint64_t bytes() const {
    struct stat status{};
    if (::fstat(file_.get(), &status) == 0) return static_cast<std::uint64_t>(status.st_size);
    const int error = errno;
    throw IoError(name_, "can't tell its size: " + text_of(error), error);
  }

  [[nodiscard]] Statistics statistics() const { return afu_.statistics(); }

 private:
  std::string name_;
  /// First, so that a wrong option leaves no new file.
  Card card_;
  UniqueFd file_;
  Context afu_ = card_.attach();
  Queue queue_{afu_, {.depth = flash::kMostRequests, .completion = Completion::Interrupt}};
  std::mutex submitting_;
  std::uint64_t submitted_ = 0;
};

struct DriveRequest {
  DriveRequest(std::shared_ptr<Drive> its_drive, const flash::Request& request)
      : drive(std::move(its_drive)),
        job(drive->submit(request)),
        flushes(request.operation == Operation::Flush) {}
  DriveRequest(const DriveRequest&) = delete;
  DriveRequest& operator=(const DriveRequest&) = delete;
  ~DriveRequest() {
    try {
      job.wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the AFU has stopped, as was wanted.
    }
  }

  std::shared_ptr<Drive> drive;
  Future<flash::Job> job;
  bool flushes;
};

namespace {

template <typename Pointer>
auto* present(const Pointer& pointer) {
  if (!pointer) throw std::invalid_argument("this Flash or FlashRequest has been moved from");
  return pointer.get();
}

std::unique_ptr<DriveRequest> start(const std::shared_ptr<Drive>& drive, Operation operation,
                                    std::uint64_t first_block = 0,
                                    std::span<const std::byte> buffer = {}) {
  if (buffer.size() % flash::kBlockBytes != 0) {
    throw std::invalid_argument(fmt::format("a buffer holds whole blocks of {} bytes, not {} bytes",
                                            flash::kBlockBytes, buffer.size()));
  }
  return std::make_unique<DriveRequest>(
      present(drive)->shared_from_this(),
      flash::Request{.operation = operation,
                     .first_block = first_block,
                     .blocks = buffer.size() / flash::kBlockBytes,
                     .buffer = const_cast<std::byte*>(buffer.data())});
}

}  // namespace
}  // namespace detail

using detail::present;
using flash::Operation;

FlashRequest::FlashRequest(std::unique_ptr<detail::DriveRequest> request)
    : request_(std::move(request)) {}
FlashRequest::FlashRequest(FlashRequest&& other) noexcept = default;
FlashRequest& FlashRequest::operator=(FlashRequest&& other) noexcept = default;
FlashRequest::~FlashRequest() = default;

bool FlashRequest::ready() const { return present(request_)->job.ready(); }

void FlashRequest::wait(Limit limit) const {
  // Waking from a sleep takes longer than most reads and writes do.
  constexpr std::chrono::microseconds kWaitBeforeSleep{100};
  const auto start = std::chrono::steady_clock::now();
  while (!ready() && !request_->flushes &&
         std::chrono::steady_clock::now() - start < kWaitBeforeSleep)
    std::this_thread::yield();
  request_->drive->check(request_->job.get(limit));
}

Flash::Flash(const std::filesystem::path& file, const FlashOptions& options)
    : drive_(std::make_shared<detail::Drive>(file, options)) {}

std::uint64_t Flash::bytes() const { return present(drive_)->bytes(); }

void Flash::resize(std::uint64_t blocks) {
  present(drive_)->check(drive_->submit({.operation = Operation::Resize, .blocks = blocks}).get());
}

FlashRequest Flash::read(std::uint64_t first_block, std::span<std::byte> into) {
  return FlashRequest(detail::start(drive_, Operation::Read, first_block, into));
}

FlashRequest Flash::write(std::uint64_t first_block, std::span<const std::byte> from) {
  return FlashRequest(detail::start(drive_, Operation::Write, first_block, from));
}

FlashRequest Flash::flush() { return FlashRequest(detail::start(drive_, Operation::Flush)); }

Statistics Flash::statistics() const { return present(drive_)->statistics(); }

}  // namespace caper
