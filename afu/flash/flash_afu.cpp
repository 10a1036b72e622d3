// flash: a drive's controller, which moves blocks between a file and the program's buffers.
#include <caper/afu.hpp>
#include <set>
#include <vector>

#include "afu/flash/backing_file.hpp"

using namespace caper::afu;
namespace flash = caper::flash;

class FlashController : public JobAfu<flash::Job> {
  using Operation = flash::Operation;
  static constexpr std::uint64_t kBlocksInABuffer = 16;

  /// One slot of the drive's queue, and its buffer.
  class QueueSlot {
   public:
    explicit QueueSlot(FlashController& drive) : drive_(drive) {
      ++drive.busy_;
      if (drive.buffers_.empty()) return;
      buffer_ = std::move(drive.buffers_.back());
      drive.buffers_.pop_back();
    }
    QueueSlot(const QueueSlot&) = delete;
    QueueSlot& operator=(const QueueSlot&) = delete;
    ~QueueSlot() {
      --drive_.busy_;
      drive_.buffers_.push_back(std::move(buffer_));
    }

    std::span<std::byte> room_for(std::uint64_t blocks) {
      const std::size_t bytes = std::min(blocks, kBlocksInABuffer) * flash::kBlockBytes;
      if (buffer_.size() < bytes) buffer_.resize(bytes);
      return std::span(buffer_).first(bytes);
    }

   private:
    FlashController& drive_;
    std::vector<std::byte> buffer_;
  };

 public:
  static constexpr caper::Descriptor kDescriptor{.device = flash::kDevice, .class_code = 0x018000};

  FlashController() : JobAfu(flash::kMostRequests) { buffers_.reserve(flash::kMostRequests); }

  Task<> run(flash::Job& job) override {
    const flash::Request& request = job.arguments;
    std::exception_ptr failure;
    try {
      job.results.error = co_await perform(request);
    } catch (...) {
      failure = std::current_exception();
    }
    // However it has ended, or a flush would wait for it for ever.
    finished_.insert(request.number);
    while (finished_.erase(finished_below_) != 0) ++finished_below_;
    progress_.notify();
    if (failure) std::rethrow_exception(failure);
  }

 private:
  Task<int> perform(const flash::Request& request) {
    if (request.operation == Operation::Read || request.operation == Operation::Write) {
      if (!file_.has(request.first_block, request.blocks)) co_return ERANGE;
      while (busy_ >= setup_.queue_depth) co_await progress_;
      QueueSlot slot(*this);
      if (request.operation == Operation::Read) co_return co_await read_blocks(request, slot);
      co_return co_await write_blocks(request, slot);
    }
    while (finished_below_ < request.number) co_await progress_;
    if (request.operation == Operation::Resize) co_return file_.resize(request.blocks);
    if (request.operation == Operation::Flush) {
      co_await compute(setup_.flush_latency);
      co_return file_.flush();
    }
    setup_ = co_await read(request.buffer.as<flash::Setup>());
    co_return file_.open(setup_);
  }

  Task<int> read_blocks(const flash::Request& request, QueueSlot& slot) {
    const std::uint64_t start = reserve_cells(request.blocks * setup_.read_interval);
    for (std::uint64_t done = 0; done < request.blocks;) {
      const std::span<std::byte> part = slot.room_for(request.blocks - done);
      const std::uint64_t first = std::exchange(done, done + part.size() / flash::kBlockBytes);
      co_await until(start + (done - 1) * setup_.read_interval + setup_.read_latency);
      if (const int error = file_.read(request.first_block + first, part)) co_return error;
      co_await write(request.buffer.as<std::byte>() + first * flash::kBlockBytes, part);
    }
    co_return 0;
  }

  Task<int> write_blocks(const flash::Request& request, QueueSlot& slot) {
    std::uint64_t last_start = 0;
    for (std::uint64_t done = 0; done < request.blocks;) {
      const std::span<std::byte> part = slot.room_for(request.blocks - done);
      const std::uint64_t blocks = part.size() / flash::kBlockBytes;
      co_await read(request.buffer.as<std::byte>() + done * flash::kBlockBytes, part);
      last_start =
          reserve_cells(blocks * setup_.write_interval) + (blocks - 1) * setup_.write_interval;
      if (const int error = file_.write(request.first_block + done, part)) co_return error;
      done += blocks;
    }
    co_await until(last_start + setup_.write_latency);
    co_return 0;
  }

  /// The cells take one block at a time. Gives the cycle in which they start on these.
  std::uint64_t reserve_cells(std::uint64_t cycles) {
    const std::uint64_t start = std::max(cells_free_, cycle());
    cells_free_ = start + cycles;
    return start;
  }

  static Pending<> until(std::uint64_t due) { return compute(due - std::min(due, cycle())); }

  flash::Setup setup_;
  flash::BackingFile file_;
  std::uint64_t cells_free_ = 0;
  std::uint64_t busy_ = 0;
  std::vector<std::vector<std::byte>> buffers_;
  std::uint64_t finished_below_ = 0;
  std::set<std::uint64_t> finished_;
  Signal progress_;
};

CAPER_EXPORT_AFU(FlashController);
