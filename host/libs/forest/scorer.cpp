#include <fmt/format.h>

#include <caper/queue.hpp>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <ranges>

#include "host/libs/forest/packer.hpp"

namespace caper::forest {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{50};

template <typename... Values>
void require(bool condition, fmt::format_string<Values...> format, Values&&... values) {
  if (!condition) throw std::invalid_argument(fmt::format(format, std::forward<Values>(values)...));
}

template <typename Value>
Rows dense_rows(std::span<const Value> values, std::int64_t features) {
  require(features > 0 && std::ssize(values) % features == 0,
          "{} values don't make whole rows of {} features", values.size(), features);
  return {values.data(),
          std::is_same_v<Value, double>,
          std::ssize(values) / features,
          features,
          features,
          1};
}

Card open_forest_card(const Options& options) {
  require(options.rows_in_flight >= 1 && options.rows_in_flight <= core::kMaxRowsInFlight,
          "rows_in_flight is {}, but must be from 1 to {}", options.rows_in_flight,
          core::kMaxRowsInFlight);
  Card card(options.afu, options.card);
  const Descriptor& found = card.descriptor();
  if (found.vendor != Descriptor().vendor || found.device != core::kDeviceId) {
    throw OpenError(card.name(), "this is not a forest AFU: use forest");
  }
  return card;
}

std::int64_t pitch_of(std::int64_t stride, const Rows& rows) {
  constexpr std::int64_t kMaxStride = std::int64_t{1} << 56;
  require(stride > -kMaxStride && stride < kMaxStride, "a stride of {} is out of range", stride);
  return stride * (rows.is_double ? 8 : 4);
}

void check_call(const Model& model, const Rows& rows, std::size_t scores,
                const ScoreOptions& options) {
  const bool may_be_wider = model.takes_wider_rows();
  require(may_be_wider ? rows.features >= model.features() : rows.features == model.features(),
          "the rows have {} features, but the model takes {}{}", rows.features,
          may_be_wider ? "at least " : "", model.features());
  const auto width = static_cast<std::size_t>(options.raw ? model.raw_outputs() : model.outputs());
  require(scores % width == 0 && std::cmp_equal(scores / width, rows.count),
          "there is room for {} scores, but there are {} rows of {}", scores, rows.count, width);
  if (options.classes.empty()) return;
  require(model.is_classifier(), "the model is not a classifier, so it predicts no classes");
  require(std::ssize(options.classes) == rows.count,
          "there is room for {} classes, but there are {} rows", options.classes.size(),
          rows.count);
}

template <typename Features>
void refuse_missing_values(const core::Arguments& job, const Features& features,
                           std::string_view cause) {
  if (features.empty()) return;
  for (std::int64_t row = 0; std::cmp_less(row, job.count); ++row) {
    for (const std::int64_t feature : features) {
      const auto at = job.rows + row * job.row_pitch + feature * job.feature_pitch;
      const auto is_nan = [&](auto value) {
        std::memcpy(&value, reinterpret_cast<const void*>(at.address()), sizeof value);
        return std::isnan(value);
      };
      require(job.is_double != 0 ? !is_nan(0.0) : !is_nan(0.0F),
              "row {} has a missing value for feature {}, but {}", row, feature, cause);
    }
  }
}

/// A PMML tree's leaf is NaN where it gives no prediction.
void refuse_unpredicted_rows(std::span<const double> margins, std::size_t width) {
  const auto none = std::ranges::find_if(margins, [](double margin) { return std::isnan(margin); });
  require(none == margins.end(),
          "the file gives no prediction for row {}, which has a category that it does not list, or "
          "a missing value that it has no branch for",
          static_cast<std::size_t>(none - margins.begin()) / width);
}

/// The AFU's margins lie at the start of `scores`. A row may grow, so the last goes first.
void finish_rows(const detail::ModelInfo& info, std::size_t count, std::span<double> scores,
                 const ScoreOptions& options) {
  std::vector<double> margins(info.margins), linked(info.outputs());
  const std::vector<double>& wanted = options.raw ? margins : linked;
  for (std::size_t row = count; row-- > 0;) {
    std::ranges::copy(scores.subspan(row * margins.size(), margins.size()), margins.begin());
    info.link.finish_margins(margins);
    if (!options.raw || !options.classes.empty()) info.link.score(margins, linked);
    if (!options.classes.empty()) options.classes[row] = info.link.choose(margins, linked);
    std::ranges::copy(wanted, &scores[row * wanted.size()]);
  }
}

}  // namespace

Rows Rows::of(std::span<const float> values, std::int64_t features) {
  return dense_rows(values, features);
}

Rows Rows::of(std::span<const double> values, std::int64_t features) {
  return dense_rows(values, features);
}

struct Scorer::Parts {
  struct Attached {
    explicit Attached(const Card& card)
        : context(card.attach()),
          queue(context, {.depth = 1, .completion = Completion::Interrupt}) {}

    Context context;
    Queue queue;
  };

  /// One job at a time, since cancelling one would cancel all.
  class JobLock {
   public:
    JobLock(Parts& parts, const std::function<void()>& poll) : parts_(parts) {
      for (;; poll ? poll() : void()) {
        std::unique_lock lock(parts.mutex);
        if (!parts.job_ended.wait_for(lock, kPollPeriod, [&] { return !parts.is_busy; })) continue;
        if (!parts.attached) parts.attached = std::make_unique<Attached>(parts.card);
        parts.is_busy = true;
        return;
      }
    }
    JobLock(const JobLock&) = delete;
    JobLock& operator=(const JobLock&) = delete;
    ~JobLock() {
      const std::lock_guard lock(parts_.mutex);
      parts_.is_busy = false;
      parts_.job_ended.notify_one();
    }

   private:
    Parts& parts_;
  };

  Parts(const Model& its_model, const Options& its_options)
      : model(its_model),
        options(its_options),
        card(open_forest_card(options)),
        attached(std::make_unique<Attached>(card)) {}

  core::Results run(const core::WireJob& job, const std::function<void()>& poll) {
    const JobLock job_lock(*this, poll);
    std::optional<Future<core::WireJob>> future;
    try {
      future = attached->queue.submit(job);
      while (!has_finished(*future, poll ? Limit(kPollPeriod) : Limit())) poll();
    } catch (...) {
      detach();
      throw;
    }
    return future->get().results;
  }

  static bool has_finished(const Future<core::WireJob>& future, Limit limit) try {
    future.wait(limit);
    return true;
  } catch (const TimeoutError&) {
    return false;
  }

  /// The next job attaches again.
  void detach() {
    const std::lock_guard lock(mutex);
    attached->context.detach();
    earlier = earlier + attached->context.statistics();
    attached.reset();
  }

  Model model;
  Options options;
  Card card;
  std::mutex mutex;
  std::condition_variable job_ended;
  bool is_busy = false;
  Statistics earlier;
  std::unique_ptr<Attached> attached;
};

Scorer::Scorer(const Model& model, const Options& options)
    : parts_(std::make_unique<Parts>(model, options)) {}
Scorer::Scorer(Scorer&& other) noexcept = default;
Scorer& Scorer::operator=(Scorer&& other) noexcept = default;
Scorer::~Scorer() = default;

Scorer::Parts& Scorer::parts() const {
  if (!parts_) throw std::invalid_argument("this Scorer has been moved from");
  return *parts_;
}

const Model& Scorer::model() const { return parts().model; }

Report Scorer::score(const Rows& rows, std::span<double> scores, const ScoreOptions& options) {
  Parts& own = parts();
  check_call(own.model, rows, scores.size(), options);
  if (rows.count == 0) return {};
  const detail::PackedModel& packed = *own.model.packed_;
  const core::Arguments arguments{
      .forest = &packed.forest,
      .rows = static_cast<const std::byte*>(rows.data),
      .margins = scores.data(),
      .count = static_cast<std::uint64_t>(rows.count),
      .row_pitch = pitch_of(rows.row_stride, rows),
      .feature_pitch = pitch_of(rows.feature_stride, rows),
      .node_store_kib = own.options.node_store_kib,
      .rows_in_flight = static_cast<std::uint16_t>(own.options.rows_in_flight),
      .is_double = rows.is_double,
      .is_unchanged = 1};
  const core::Results results = own.run({.arguments = arguments}, options.poll);
  // Only now is it known that the rows can be read.
  if (!packed.info.takes_missing_values) {
    refuse_missing_values(arguments, std::views::iota(0U, packed.forest.features),
                          "skl2onnx has not saved the way that scikit-learn sends those: fill them "
                          "in, or restore the ways as docs/libraries/forest.md shows");
  }
  if (packed.info.format == Format::Pmml) {
    refuse_missing_values(arguments, packed.info.required_features,
                          "the file does not say which branch those take: fill them in, or see "
                          "docs/libraries/forest.md");
    refuse_unpredicted_rows(scores.first(arguments.count * packed.info.margins),
                            packed.info.margins);
  }
  finish_rows(packed.info, arguments.count, scores, options);
  return {.cycles = results.cycles,
          .seconds = static_cast<double>(results.cycles) / own.card.clock_mhz() / 1e6,
          .nodes_visited = results.nodes_visited};
}

Statistics Scorer::statistics() const {
  Parts& own = parts();
  const std::lock_guard lock(own.mutex);
  return own.attached ? own.earlier + own.attached->context.statistics() : own.earlier;
}

}  // namespace caper::forest
