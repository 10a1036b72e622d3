#pragma once

#include <atomic>
#include <caper/axi.hpp>
#include <deque>
#include <exception>
#include <map>
#include <mutex>

namespace caper::detail {

struct PendingTransfer {
  const AxiDesign::Port* port = nullptr;
  std::uint64_t address = 0;
  StreamResult result{};
  std::exception_ptr failure{};
  std::atomic<bool> over{false};  ///< Set after those two.
};

/// The buffers that a context has given to each stream, through the registers of
/// caper/afu/stream.h.
class StreamQueues {
 public:
  explicit StreamQueues(Attachment& attachment) : attachment_(attachment) {}

  std::shared_ptr<PendingTransfer> submit(std::string_view name, AxiDesign::Port::Kind direction,
                                          std::span<const std::byte> buffer,
                                          const StreamSignals& signals);
  bool is_over(const PendingTransfer& transfer);

 private:
  struct Stream {
    std::uint32_t registers = 0;
    std::uint64_t sideband = 0;
    std::deque<std::shared_ptr<PendingTransfer>> pending{};
  };

  Stream& stream_of(const AxiDesign::Port& port);
  /// False if the oldest buffer is not finished.
  bool collect(Stream& stream);

  Attachment& attachment_;
  std::mutex mutex_;
  std::map<const AxiDesign::Port*, Stream> streams_;
};

}  // namespace caper::detail
