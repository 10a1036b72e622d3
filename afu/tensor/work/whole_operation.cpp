#include "afu/tensor/work/whole_operation.hpp"

#include "afu/tensor/isa/plan/product_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

constexpr std::size_t kDown = ProductPlan::kDown, kAcross = ProductPlan::kAcross,
                      kFilter = ProductPlan::kFilter, kDepth = ProductPlan::kDepth;
constexpr Index kPanelColumns = 2 * kWidestPanel;
/// With no more rows, a product's time is that of reading b, which is quicker in long runs.
constexpr Index kFewRows = 40;

/// The size of equal pieces that have at most `most`, or a quarter more if that is all. If there
/// are enough for the threads, each gets as many.
Index piece_of(Index size, Index most, Index threads) {
  if (size <= most + most / 4) return size;
  const Index pieces = divide_up(size, most);
  return divide_up(size, pieces > threads ? round_up(pieces, threads) : pieces);
}

}  // namespace

bool WholeOperation::begin(const Operation& operation, const Plan& tiled) {
  constexpr Index kMostStepsInRound = 512;
  // A core's second cache holds a few such tiles, and the threads can share them evenly.
  constexpr Index kMapCapacity = 8192;
  const Family family = traits_of(operation.code).family;
  if (!thread_pool_.is_guarded() || family == Family::Embedding) return false;
  operation_ = &operation;
  config_ = tiled.config;
  tiled_steps_ = tiled.steps();
  panels_.reset();
  if (family == Family::Product) {
    if (!cut_product(tiled)) return false;
  } else {
    if (tiled.steps() == 1 || tiled.steps_in_chain() > kMostStepsInRound) return false;
    parts_ = tiled.steps() / tiled.steps_in_chain();
    if (family == Family::Map) {
      config_.capacity = kMapCapacity;
      parts_ = plan_for(operation, config_)->steps();
    }
    rounds_ = divide_up(tiled.steps(), kMostStepsInRound);
    fewest_ = 1;
    most_ = run_ = parts_;
  }
  while (std::ssize(shares_) < thread_pool_.size())
    shares_.emplace_back().workspace.tile_transfer.use(TileTransfer::Mode::OnlyCopying);
  for (Share& share : shares_) share.work.reset();
  round_ = -1;
  next_round();
  return true;
}

/// Into bands of pixels, whose input stays in the second cache, and panels of filters.
bool WholeOperation::cut_product(const Plan& tiled) {
  constexpr Index kFewestPixels = 96, kMostPixels = 448;
  constexpr Index kBandElements = Index{1} << 19;
  constexpr Index kLeastBandWork = Index{1} << 18;
  constexpr Index kMostInput = Index{1} << 22;
  constexpr Index kMostDepth = Index{1} << 15;
  constexpr Index kMostSums = Index{1} << 18;
  constexpr Index kMostConverted = Index{1} << 16;
  constexpr Index kMostWorkInRound = Index{1} << 31;
  constexpr Index kLongRun = 512;
  const auto& plan = static_cast<const ProductPlan&>(tiled);
  const Dims& shape = plan.shape();
  const Window& window = plan.operation.window;
  const Index depth =
      std::max<Index>(product({shape[kDepth], window.kernel[0], window.kernel[1], 1, 1, 1}), 1);
  if (depth > kMostDepth) return false;
  const Index columns = round_up(shape[kFilter], kWidestPanel);
  const Index wanted = std::max(
      std::clamp(kBandElements / std::max<Index>(shape[kDepth], 1), kFewestPixels, kMostPixels),
      kLeastBandWork / (depth * columns));
  Dims tile = shape;
  tile[kAcross] = piece_of(shape[kAcross], wanted, thread_pool_.size());
  tile[kDown] =
      piece_of(shape[kDown], std::max<Index>(wanted / tile[kAcross], 1), thread_pool_.size());
  tile[kFilter] = kPanelColumns;
  tile[kDepth] = std::max<Index>(shape[kDepth], 1);
  if (product({tile[kDepth], span_of(window, 0, tile[kDown]), span_of(window, 1, tile[kAcross]), 1,
               1, 1}) > kMostInput)
    return false;
  const Index pixels = tile[kDown] * tile[kAcross];
  parts_ = product({plan.batches(), panels_.emplace(shape, tile).count(), 1, 1, 1, 1});
  rounds_ = divide_up(
      parts_, std::max<Index>(kMostWorkInRound / ((pixels + kFewRows) * depth * kPanelColumns), 1));
  run_ = panels_->counts()[kFilter];
  const View& b = plan.operation.tensors[kB];
  const bool as_it_lies = config_.precision == Precision::Float32
                              ? b.type == DataType::Float32
                              : multiplies_bytes(plan, *usable_kernels().front());
  most_ = std::max<Index>(
      std::min(kMostSums / pixels, as_it_lies ? kMostSums : kMostConverted / depth) / kPanelColumns,
      1);
  fewest_ = pixels <= kFewRows ? kLongRun / kPanelColumns : 1;
  return true;
}

void WholeOperation::next_round() {
  thread_pool_.finish();
  const Index each = divide_up(parts_, rounds_);
  round_start_ = std::min(++round_ * each, parts_);
  const Index count = std::min(each, parts_ - round_start_);
  // The card's thread comes to the last share, and late, so that one is the smallest. With few
  // rows, timing the weights takes a good part of the time that reading them does.
  const Index late = fewest_ > 1 ? 3 : 1;
  const Index threads = threads_ = std::clamp<Index>(count, 1, thread_pool_.size());
  const auto start_of = [&](Index number) {
    return static_cast<std::uint64_t>(
        std::min(divide_up(count * number * 8, threads * 8 - late), count));
  };
  for (Index number = 0; number < threads; ++number)
    shares_[static_cast<std::size_t>(number)].untaken =
        start_of(number) << 32 | start_of(number + 1);
  thread_pool_.start(static_cast<int>(threads),
                     [this](int number) { work_on(static_cast<std::size_t>(number)); });
}

bool WholeOperation::end() {
  while (round_ + 1 < rounds_) next_round();
  thread_pool_.finish();
  return !thread_pool_.faulted();
}

/// A thread takes the first of its own parts and the last of another's. So each stays with its own
/// rows, and as they take less and less, they end together.
WholeOperation::Parts WholeOperation::take(Share& from, bool is_own) const {
  for (std::uint64_t untaken = from.untaken;;) {
    const auto first = static_cast<Index>(untaken >> 32),
               end = static_cast<Index>(untaken & UINT32_MAX);
    const Index left = end - first;
    if (left == 0) return {};
    const Index fair = threads_ == 1 || left < 2 * fewest_ ? left : std::max(left / 2, fewest_);
    const Index in_run =
        is_own ? run_ - (round_start_ + first) % run_ : (round_start_ + end - 1) % run_ + 1;
    const Index count = std::min({fair, most_, in_run});
    const auto taken = static_cast<std::uint64_t>(count);
    if (from.untaken.compare_exchange_weak(untaken,
                                           is_own ? untaken + (taken << 32) : untaken - taken))
      return {round_start_ + (is_own ? first : end - count), count};
  }
}

void WholeOperation::work_on(std::size_t number) {
  const auto threads = static_cast<std::size_t>(threads_);
  for (std::size_t other = 0; other < threads; ++other) {
    Share& from = shares_[(number + other) % threads];
    for (Parts parts; !thread_pool_.faulted() && (parts = take(from, other == 0)).count != 0;)
      do_parts(shares_[number], parts);
  }
}

void WholeOperation::do_parts(Share& share, const Parts& parts) const {
  if (!share.work) {
    share.plan = plan_for(*operation_, config_);
    share.work = work_for(*share.plan, share.workspace);
    share.held_in_place = 0;
  }
  Step& step = share.stage.step;
  if (panels_) {
    auto& plan = static_cast<ProductPlan&>(*share.plan);
    const Index batch = panels_->locate(parts.first, step);
    step.extent[kFilter] =
        std::min(parts.count * kPanelColumns, plan.shape()[kFilter] - step.origin[kFilter]);
    plan.describe_tile(batch, step);
    return do_step(share);
  }
  share.plan->skip_to(parts.first);
  for (Index left = parts.count * share.plan->steps_in_chain(); left > 0; --left) {
    share.plan->advance(step);
    do_step(share);
  }
}

void WholeOperation::do_step(Share& share) {
  Stage& stage = share.stage;
  Work& work = *share.work;
  const Step& step = stage.step;
  TileTransfer& transfer = share.workspace.tile_transfer;
  share.held_in_place = (share.held_in_place & ~step.loads) | work.in_place_among(step, step.loads);
  stage.use_in_place((share.held_in_place & step.inputs) | work.in_place_among(step, step.stores));
  for_each_slot((step.lookups | step.loads | step.stores) & ~stage.in_place, [&](std::size_t slot) {
    stage.tiles[slot] = share.scratchpad[slot].bytes(step.regions[slot].bytes());
    if ((step.stores & slot_bit(slot)) == 0)
      transfer.load(step.regions[slot], stage.tiles[slot], stage.loads);
  });
  if (step.gather.count != 0) work.load_pages(stage);
  if (step.cost.array_cycles != 0) {
    work.prepare(stage);
    work.use_array(stage);
  }
  if (step.cost.vector_cycles != 0) work.use_vector(stage);
  for_each_slot(step.stores & ~stage.in_place, [&](std::size_t slot) {
    transfer.store(step.regions[slot], stage.tiles[slot], stage.loads);
  });
}

}  // namespace caper::tensor::core
