#pragma once

#include <caper/card.hpp>

#include "host/api/kernel_queue.hpp"
#include "host/api/stream_queues.hpp"
#include "host/runtime/context.hpp"

namespace caper::detail {

inline constexpr const char* kInForkedChild =
    "it belongs to the parent process; a forked child opens its own Card";

struct OpenCard {
  std::shared_ptr<runtime::Card> card;
  std::string name;  ///< The context of its errors.
  Descriptor descriptor;
  psl::Descriptor layout{};
  bool trusted_addresses = false;
  std::optional<AxiDesign> axi{};
  unsigned address_bits = 64;
};

/// A Limit that has begun to run, and may span several waits.
struct Deadline {
  Limit limit;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::optional<psl::Cycle> cycle{};
};

/// What a Context and its Queue share: the runtime's context, with errors in the API's terms.
class Attachment {
 public:
  enum class Watch : std::uint8_t { Memory, Events };

  Attachment(std::shared_ptr<const OpenCard> card, runtime::View view, std::uint64_t wed);
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { context_.close(); }

  [[nodiscard]] const OpenCard& card() const { return *card_; }
  /// Throws an OpenError which says that the AFU has no `wanted`, unless it has AXI ports.
  [[nodiscard]] const AxiDesign& axi(const char* wanted = "AXI design") const;
  [[nodiscard]] const std::string& name() const { return card_->name; }
  runtime::Events& events() { return context_.events(); }
  [[nodiscard]] const runtime::ContextSlot& slot() const { return context_.slot(); }
  runtime::ContextTimer* timer() { return context_.timer(); }
  /// Where the context's own registers begin, among those that it reaches.
  [[nodiscard]] std::uint32_t own_registers() const;
  void detach() noexcept;

  std::uint64_t access(const psl::MmioAccess& access,
                       runtime::Writer writer = runtime::Writer::Program);
  Statistics statistics();
  Event translate(const runtime::Event& event);

  /// False if the limit runs out. Throws once nothing more can come.
  bool await(const std::function<bool()>& condition, Deadline& deadline, Watch watch);
  /// The same, but throws a TimeoutError that says that `awaited` has not happened.
  void require(const std::function<bool()>& condition, Deadline& deadline, Watch watch,
               const char* awaited);

  /// Whether nothing more can come.
  bool is_over();
  void throw_if_failed();
  /// The same, and takes a pending fault to throw it.
  void check();
  [[nodiscard]] bool is_inherited() const { return card_->card->abandoned(); }
  /// Throws DetachedError in a forked child, where any lock may be held.
  void require_own_process() const;

  KernelQueue& kernel() { return kernel_; }
  StreamQueues& streams() { return streams_; }

  std::atomic<bool> has_queue{false};

 private:
  template <typename Call>
  auto with_reason(Call call);
  bool watch_for(const timeline::Call& call, const std::function<bool()>& condition,
                 Deadline& deadline, bool polls);
  Statistics ask_for_statistics();
  [[noreturn]] void throw_why_over();
  std::optional<std::uint64_t> address_of_error(std::uint64_t code);

  std::shared_ptr<const OpenCard> card_;
  runtime::Context context_;
  std::mutex detaching_;
  std::optional<Statistics> at_detach_;
  StreamQueues streams_{*this};
  KernelQueue kernel_{*this};
};

}  // namespace caper::detail
