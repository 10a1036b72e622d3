#pragma once

#include <string_view>

#include "host/instrument/byte_ring_writer.hpp"
#include "host/instrument/recording_entries.hpp"

namespace caper::instrument {

/// Stands between a PSL and its AFU, and writes down all that passes. Whatever the host, other
/// cards and chaos have done reaches the AFU this way, so a replay needs none of them, nor the
/// model of the release that made it.
class Recorder final : public psl::AfuPort, psl::RangePath, psl::InputFiles {
 public:
  Recorder(psl::AfuPort& afu, std::unique_ptr<ByteRingWriter> byte_ring)
      : afu_(afu), byte_ring_(std::move(byte_ring)) {
    afu.read_through(*this);
  }

  psl::Cycle advance(const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle limit) noexcept override;
  bool finish() noexcept override;
  void use(psl::RangePath& path) noexcept override;
  [[nodiscard]] const char* halt_reason() const noexcept override { return afu_.halt_reason(); }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override { return afu_.state(); }
  [[nodiscard]] psl::Cycle next_event() const noexcept override { return afu_.next_event(); }
  [[nodiscard]] bool may_compute_for(unsigned context) const noexcept override {
    return afu_.may_compute_for(context);
  }

  /// A Message or a Failure.
  void note(recording::Code code, std::string_view text);

 private:
  void note(std::string_view name, std::string_view contents) override;
  void limit_commands(unsigned tags) override { path_->limit_commands(tags); }
  /// What an AFU reached in place would not be recorded.
  [[nodiscard]] psl::Guard guard(std::uint16_t /*context*/) override { return nullptr; }
  Booking book(const psl::Range& range, psl::Cycle now) override;
  std::size_t complete(const psl::Range& range, Booking& booking) override;

  psl::AfuPort& afu_;
  std::unique_ptr<ByteRingWriter> byte_ring_;
  psl::RangePath* path_ = nullptr;
  psl::Address last_address_ = 0;
  psl::Cycle last_booked_ = 0;
};

}  // namespace caper::instrument
