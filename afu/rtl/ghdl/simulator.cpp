#include "afu/rtl/ghdl/simulator.hpp"

#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <vector>

#include "afu/rtl/ghdl/messages.hpp"
#include "afu/rtl/ghdl/process.hpp"

namespace caper::rtl::ghdl {
namespace {

constexpr std::uint64_t kPicosecondsPerCycle = 4000;
constexpr unsigned kWaitsPerSecond = 10;
constexpr unsigned kMostSecondsForStep = 20;
constexpr unsigned kMostSecondsToStart = 600;
constexpr off_t kMostPrintedInStep = 64 << 20;

std::string wave_file(const psl::AfuOptions& options) {
  namespace fs = std::filesystem;
  if (options.wave_path == nullptr) return "";
  if (options.wave_from != 0 || options.wave_to != psl::kNever) {
    throw std::runtime_error(
        "GHDL can't record a window of cycles; record the whole run of a VHDL design");
  }
  fs::path path = fs::weakly_canonical(fs::absolute(options.wave_path));
  if (fs::exists(path) && !fs::is_regular_file(path))
    throw std::runtime_error("can't write " + path.string() + ": a waveform needs a regular file");
  const int fd = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  require(fd >= 0, ("can't write " + path.string()).c_str());
  ::close(fd);
  return path;
}

class RunningSimulator final : public Simulator {
 public:
  RunningSimulator(const Description& design, void* pins, const psl::AfuOptions& options)
      : design_(design),
        pins_(static_cast<std::uint8_t*>(pins)),
        wave_(wave_file(options)),
        shared_(Channel::size_for(design.shape)),
        channel_(*new(shared_.memory()) Channel{design.shape, !wave_.empty(), {}, {}, {}}),
        process_(design, shared_.fd(), log_.fd(), wave_) {
    if (!wave_.empty() && !design.wave_signals.empty())
      write_stderr(
          "caper: this GHDL can't record an instance inside a block statement, so the waveform "
          "lacks those\n");
  }

  void apply(Instant now) override { post(now, false); }

  void settle(Instant now) override {
    post(now, true);
    drain();
    const bool has_new_unknowns = update(unknowns_.data(), channel_.unknowns());
    if (!update(pins_ + design_.shape.input_bytes, channel_.outputs()) && !has_new_unknowns) return;
    std::erase_if(unwarned_, [this](const KnownOutput& output) { return warn_if_unknown(output); });
  }

  void end_first_reset() override {
    if (std::exchange(is_reset_, true)) return;
    messages_.end_first_reset();
    unwarned_.assign(design_.known_outputs.begin(), design_.known_outputs.end());
    // So that those which are unknown already are news.
    unknowns_.assign(unknowns_.size(), 0);
  }

  void drain() override {
    await(posted_);
    // GHDL is at rest, and whatever it printed begins with a byte that needs no system call to see.
    if (*static_cast<const volatile char*>(log_.memory()) != 0) messages_.take(take_log());
  }

  void close_wave() override {
    if (wave_.empty()) return;
    channel_.ends = true;
    channel_.posted.wake();
    const int limit = is_stuck_ ? 0 : kMostSecondsForStep * 1000;
    if (!process_.ends_within(limit) || std::filesystem::is_empty(wave_))
      throw std::runtime_error("GHDL could not finish " + wave_);
  }

 private:
  /// Whether the copy of the outputs, or of their unknown bits, had to change.
  bool update(std::uint8_t* copy, const std::uint8_t* shared) const {
    if (std::memcmp(copy, shared, design_.shape.output_bytes) == 0) return false;
    std::memcpy(copy, shared, design_.shape.output_bytes);
    return true;
  }

  void post(Instant now, bool samples) {
    if (posted_ - seen_done_ == Channel::kSteps) await(posted_);
    const std::uint64_t time = now.in_units(kPicosecondsPerCycle);
    // Outputs are read when the next edge is likely to be due, so that delays have time to pass.
    const std::uint64_t gap =
        std::clamp<std::uint64_t>(time - last_time_, 1, kPicosecondsPerCycle / 2);
    const Step step{time, samples ? time + gap : 0};
    last_time_ = time;
    std::uint8_t* slot = channel_.step(posted_);
    std::memcpy(slot, &step, sizeof step);
    std::memcpy(slot + sizeof step, pins_, design_.shape.input_bytes);
    channel_.posted.value = ++posted_;
  }

  void await(std::uint32_t count) {
    channel_.posted.wake();
    // Waits are counted, and not timed, so that a suspended run isn't taken for a stuck one.
    for (unsigned waits = 0; !waiter_.await(channel_.done, count); ++waits) {
      if (process_.ends_within(0)) throw std::runtime_error(messages_.reason_for_end(take_log()));
      const unsigned limit = has_started_ ? kMostSecondsForStep : kMostSecondsToStart;
      const bool floods = ::lseek(log_.fd(), 0, SEEK_CUR) > kMostPrintedInStep;
      is_stuck_ = floods || waits > limit * kWaitsPerSecond;
      if (is_stuck_) {
        throw std::runtime_error(
            "GHDL has " + (floods ? "printed 64 MiB" : "spent " + std::to_string(limit) + " s") +
            " in one cycle; a process may loop without a wait");
      }
    }
    seen_done_ = count;
    if (!std::exchange(has_started_, true)) process_.remove_directory();
  }

  std::string take_log() {
    std::string text(static_cast<std::size_t>(::lseek(log_.fd(), 0, SEEK_CUR)), '\0');
    require(::pread(log_.fd(), text.data(), text.size(), 0) >= 0, "can't read GHDL's messages");
    ::lseek(log_.fd(), 0, SEEK_SET);
    *static_cast<char*>(log_.memory()) = 0;
    return with_source_names(std::move(text), process_.directory(), design_.sources);
  }

  bool warn_if_unknown(const KnownOutput& output) {
    const std::uint8_t* outputs = pins_ + design_.shape.input_bytes;
    if (output.valid != KnownOutput::kNone && outputs[output.valid] == 0) return false;
    const std::uint8_t* unknown = unknowns_.data() + output.offset;
    for (std::uint32_t i = 0; i < output.bytes; ++i) {
      if (unknown[i] == 0) continue;
      if (output.strobes != KnownOutput::kNone &&
          (outputs[output.strobes + i / 8] >> i % 8 & 1) == 0)
        continue;
      write_stderr("caper: warning: output " + std::string(output.name) +
                   " is undefined ('U', 'X', 'Z', 'W' or '-') in cycle " +
                   std::to_string(last_time_ / kPicosecondsPerCycle) +
                   ", after reset; it is taken as 0\n");
      return true;
    }
    return false;
  }

  const Description& design_;
  std::uint8_t* pins_;
  std::string wave_;
  SharedFile shared_;
  SharedFile log_{1};
  Channel& channel_;
  Process process_;
  Waiter waiter_;
  Messages messages_;
  std::vector<KnownOutput> unwarned_;
  std::vector<std::uint8_t> unknowns_ = std::vector<std::uint8_t>(design_.shape.output_bytes);
  std::uint32_t posted_ = 0;
  std::uint32_t seen_done_ = 0;
  std::uint64_t last_time_ = 0;
  bool has_started_ = false;
  bool is_reset_ = false;
  bool is_stuck_ = false;
};

}  // namespace

std::unique_ptr<Simulator> Simulator::start(const Description& design, void* pins,
                                            const psl::AfuOptions& options) {
  return std::make_unique<RunningSimulator>(design, pins, options);
}

}  // namespace caper::rtl::ghdl
