#pragma once

#include <caper/flash.hpp>

namespace caper::kv::detail {

/// What the log needs of a drive. Each call returns when all of its work has ended. All that it
/// holds when it is opened is durable.
class Device {
 public:
  struct Extent {
    std::uint64_t first_block;
    std::span<std::byte> bytes;
  };

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// The context of errors.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::uint64_t bytes() const = 0;
  virtual void resize(std::uint64_t blocks) = 0;
  /// From any thread.
  virtual void read(std::span<const Extent> extents) = 0;
  /// Until a flush, a power cut may lose or tear any of them. So it may after a flush that has
  /// failed, even if a later one works.
  virtual void write(std::span<const Extent> extents, bool then_flush) = 0;

  void flush() { write({}, true); }
};

class FlashDevice final : public Device {
 public:
  FlashDevice(const std::filesystem::path& file, const FlashOptions& options)
      : name_(file), flash_(file, options) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::uint64_t bytes() const override { return flash_.bytes(); }
  void resize(std::uint64_t blocks) override { flash_.resize(blocks); }

  void read(std::span<const Extent> extents) override {
    std::vector<FlashRequest> requests;
    for (const auto& [first, bytes] : extents) requests.push_back(flash_.read(first, bytes));
    for (const FlashRequest& request : requests) request.wait();
  }

  void write(std::span<const Extent> extents, bool then_flush) override {
    std::vector<FlashRequest> requests;
    for (const auto& [first, bytes] : extents) requests.push_back(flash_.write(first, bytes));
    if (then_flush) requests.push_back(flash_.flush());
    for (const FlashRequest& request : requests) request.wait();
  }

  [[nodiscard]] Statistics statistics() const { return flash_.statistics(); }

 private:
  std::string name_;
  Flash flash_;
};

}  // namespace caper::kv::detail
