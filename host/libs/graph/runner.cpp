#include "host/libs/graph/runner.hpp"

#include <algorithm>

#include "host/libs/graph/kernels/kernels.hpp"
#include "host/libs/graph/memory.hpp"

namespace caper::graph::detail {
namespace {

/// With copies of those that the card reads, unless copying would take noticeably long.
std::vector<Array> placed_inputs(const Program& program, const std::vector<Array>& given,
                                 Heap& heap) {
  constexpr Index kMostCopiedBytes = Index{1} << 20;
  std::vector<Array> inputs(given.size());
  for (const Step& step : program.steps) {
    for (const View& view : step.in) {
      if (!step.why_host.empty() || !view || program.buffer_of(view).kind != Buffer::Kind::Input)
        continue;
      const auto port = static_cast<std::size_t>(program.buffer_of(view).place);
      if (!inputs[port]) inputs[port] = given[port];
    }
  }
  heap.adopt(inputs, kMostCopiedBytes);
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    if (!inputs[port]) inputs[port] = given[port];
  }
  return inputs;
}

}  // namespace

class Runner::Run {
 public:
  Run(Runner& runner, Plan& plan, const RunOptions& options, Report& report)
      : runner_(runner),
        plan_(plan),
        steps_(plan.program.steps),
        options_(options),
        report_(report) {}

  void all() {
    const std::optional<Statistics> known = std::exchange(runner_.after_last_run_, std::nullopt);
    const Statistics before = known ? *known : runner_.statistics();
    while (done_ < steps_.size()) {
      report_progress();
      if (steps_[done_].why_host.empty()) {
        list();
      } else {
        on_host(steps_[done_], report_.layers[done_]);
        ++done_;
      }
    }
    report_progress();
    const Statistics used = runner_.after_last_run_.emplace(runner_.statistics()) - before;
    report_.bytes_read += used.bytes_read;
    report_.bytes_written += used.bytes_written;
  }

 private:
  void report_progress() const {
    if (options_.progress) options_.progress(done_, steps_.size());
  }

  [[nodiscard]] Views bound(Views views) const {
    for (View& view : views) view = plan_.program.bound(std::move(view));
    return views;
  }

  void on_host(const Step& step, Layer& layer) {
    const Statistics before = step.plugin ? step.plugin->statistics() : Statistics();
    const auto start = std::chrono::steady_clock::now();
    const auto work = [&] { run_on_host(step, bound(step.in), bound(step.out)); };
    if (step.plugin) {
      work();
    } else {
      with_context<InputError>(fmt::format("{} ({})", step.layer, step.operation), work);
    }
    if (layer.place == "host") {
      layer.host_seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      report_.host_seconds += layer.host_seconds;
    }
    if (!step.plugin) return;
    const Statistics used = step.plugin->statistics() - before;
    layer.cycles = used.cycles;
    layer.bytes = used.bytes_read + used.bytes_written;
    report_.cycles += used.cycles;
    report_.seconds += used.seconds;
    report_.bytes_read += used.bytes_read;
    report_.bytes_written += used.bytes_written;
  }

  /// Whether its operation is the same in every run.
  [[nodiscard]] bool is_cacheable(const Step& step) const {
    const auto steady = [&](const View& view) {
      const auto kind = view ? plan_.program.buffer_of(view).kind : Buffer::Kind::Constant;
      return kind == Buffer::Kind::Constant || kind == Buffer::Kind::Temporary;
    };
    for (std::size_t slot = 0; slot < step.in.size(); ++slot) {
      if (step.is_read_when_submitted(slot) && !plan_.program.is_constant(step.in[slot]))
        return false;
    }
    return std::ranges::all_of(step.in, steady) && std::ranges::all_of(step.out, steady);
  }

  tensor::Operation operation(std::size_t index) {
    const Step& step = steps_[index];
    std::optional<tensor::Operation>& kept = plan_.operations[index];
    if (kept) return *kept;
    tensor::Operation made = operation_for(step, bound(step.in), bound(step.out));
    if (is_cacheable(step)) kept = made;
    return made;
  }

  void list() {
    const auto [end, precision] = plan_.list_from(done_);
    tensor::Job job{.precision = precision.value_or(Precision::BFloat16)};
    if (!options_.measure_layers) {
      for (std::size_t index = done_; index < end; ++index)
        job.operations.push_back(operation(index));
      submit(job);
      done_ = end;
      return;
    }
    for (; done_ < end; ++done_) {
      report_progress();
      job.operations = {operation(done_)};
      const Statistics before = runner_.statistics();
      Layer& layer = report_.layers[done_];
      layer.cycles = submit(job);
      const Statistics used = runner_.statistics() - before;
      layer.bytes = used.bytes_read + used.bytes_written;
      // The work is the cost model's count, and the cycles are the card's.
      const tensor::Cost cost = runner_.card().estimate(job);
      layer.multiply_adds = static_cast<std::uint64_t>(cost.multiply_adds);
      layer.utilisation = cost.array_utilisation * cost.cycles / static_cast<double>(layer.cycles);
    }
  }

  std::uint64_t submit(const tensor::Job& job) {
    try {
      const tensor::Report used = wait_for(runner_.card().submit(job));
      report_.cycles += used.cycles;
      report_.seconds += used.seconds;
      return used.cycles;
    } catch (const tensor::OperationError& error) {
      throw tensor::OperationError(steps_[done_ + error.index()].layer + " on " + error.context(),
                                   error.index(), job.operations[error.index()].name(),
                                   error.cause().substr(error.cause().find("): ") + 3),
                                   error.status(), error.address());
    } catch (...) {
      runner_.close_card();
      throw;
    }
  }

  [[nodiscard]] tensor::Report wait_for(const tensor::Submission& submission) const {
    if (!options_.progress) return submission.wait();
    while (true) {
      try {
        return submission.wait(std::chrono::milliseconds(50));
      } catch (const TimeoutError&) {
        report_progress();
      }
    }
  }

  Runner& runner_;
  Plan& plan_;
  const std::vector<Step>& steps_;
  const RunOptions& options_;
  Report& report_;
  std::size_t done_ = 0;
};

Runner::Runner(tensor::Options options) : options_(std::move(options)), afu_(card().afu()) {}

tensor::Accelerator& Runner::card() { return card_ ? *card_ : card_.emplace(options_); }

Statistics Runner::statistics() const {
  return card_ ? of_closed_cards_ + card_->statistics() : of_closed_cards_;
}

void Runner::close_card() {
  try {
    of_closed_cards_ = statistics();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a card that has failed has no counts.
  }
  card_.reset();
}

Result Runner::run(Plan& plan, const RunRequest& request, const RunOptions& options, Heap& heap) {
  Result result{.report = plan.empty_report(afu_)};
  std::vector<Array> inputs;
  with_context<ModelError>("the plan", [&] {
    inputs = placed_inputs(plan.program, request.elements, heap);
    if (plan.arena_bytes > arena_bytes_ || !arena_) {
      // A cache's plans grow a little at a time.
      constexpr Index kSpareBytes = Index{1} << 20;
      arena_bytes_ = 0;
      arena_.reset();
      arena_ = allocate(plan.arena_bytes + kSpareBytes);
      arena_bytes_ = plan.arena_bytes + kSpareBytes;
    }
    for (const View& view : plan.program.outputs)
      result.outputs.push_back(uninitialised(view.type, view.shape));
  });
  if (std::exchange(plan.encoded_for, arena_.get()) != arena_.get()) {
    std::ranges::fill(plan.operations, std::nullopt);
  }
  for (Buffer& buffer : plan.program.buffers) {
    const auto port = static_cast<std::size_t>(buffer.place);
    if (buffer.kind == Buffer::Kind::Temporary) buffer.data = arena_.get() + buffer.place;
    if (buffer.kind == Buffer::Kind::Input) buffer.data = View::of(inputs[port]).base;
    if (buffer.kind == Buffer::Kind::Output) buffer.data = View::of(result.outputs[port]).base;
  }
  Run(*this, plan, options, result.report).all();
  return result;
}

}  // namespace caper::graph::detail
