// forest: walks the program's rows down its trees, many at once. Its job is in layout.hpp.
#include <cfenv>

#include "afu/forest/row_batch.hpp"

namespace caper::forest::core {

class ForestAfu : public afu::JobAfu<WireJob> {
 public:
  static constexpr Descriptor kDescriptor{.device = kDeviceId};

  // The card's thread has inherited the program's, which may flush denormals or trap.
  ForestAfu() { std::fesetenv(FE_DFL_ENV); }

  afu::Task<> run(WireJob& job) override {
    const std::uint64_t began = afu::cycle();
    const Arguments& arguments = job.arguments;
    if (arguments.rows_in_flight == 0 || arguments.rows_in_flight > kMaxRowsInFlight) {
      throw afu::InvalidJob("the number of rows in flight is out of range");
    }
    batch_ = {};
    if (!cached_forest_ || cached_forest_ != arguments.forest || arguments.is_unchanged == 0) {
      co_await fetch_forest(arguments.forest);
    }
    const std::size_t batch = RowBuffer::capacity(forest_, arguments.rows_in_flight);
    for (std::uint64_t done = 0; done < arguments.count; done += rows_.count()) {
      co_await rows_.load(arguments, forest_, initial_margins_, done,
                          std::min(batch, arguments.count - done));
      for (std::size_t tree = 0; tree < roots_.size(); tree += forest_.trees_in_a_pass) {
        if (store_.kib() >= arguments.node_store_kib) store_.clear();
        const std::size_t trees =
            std::min<std::size_t>(forest_.trees_in_a_pass, roots_.size() - tree);
        co_await pass(std::span(roots_).subspan(tree, trees), arguments.rows_in_flight);
      }
      co_await afu::write(arguments.margins + done * forest_.outputs, rows_.all_margins());
    }
    job.results = {.cycles = afu::cycle() - began, .nodes_visited = batch_.take_visits()};
  }

 private:
  afu::Task<> fetch_forest(HostPtr<const Forest> at) {
    cached_forest_ = nullptr;
    store_.clear();
    forest_ = co_await afu::read(at);
    if (forest_.trees > kMaxTrees || forest_.features > kMaxFeatures || forest_.outputs == 0 ||
        forest_.outputs > kMaxOutputs || forest_.trees_in_a_pass == 0 ||
        forest_.combine > Combine::Greatest) {
      throw afu::InvalidJob("a field of the forest is out of range");
    }
    roots_.resize(forest_.trees);
    initial_margins_.resize(forest_.outputs);
    afu::Pending<> roots = afu::read(forest_.roots.as<std::uint64_t>(), roots_);
    co_await afu::read(forest_.initial_margins, initial_margins_);
    co_await roots;
    cached_forest_ = at;
  }

  /// Takes every buffered row through these trees.
  afu::Task<> pass(std::span<const std::uint64_t> roots, std::size_t rows_in_flight) {
    co_await store_.fetch(roots, forest_);
    std::vector<StoredNode*> stored_roots(roots.size());
    std::ranges::transform(roots, stored_roots.begin(),
                           [this](std::uint64_t root) { return store_.at(root); });
    for (std::size_t row = 0; row < rows_.count(); row += rows_in_flight) {
      batch_.load(rows_, row, std::min(rows_in_flight, rows_.count() - row), forest_);
      for (StoredNode* const root : stored_roots) {
        for (batch_.start(root); !batch_.advance(); batch_.link(store_)) {
          co_await afu::compute(batch_.take_cycles());
          const std::vector<std::uint64_t> wanted = batch_.wanted();
          co_await store_.fetch(wanted, forest_);
        }
      }
      co_await afu::compute(batch_.take_cycles());
    }
  }

  HostPtr<const Forest> cached_forest_;
  Forest forest_;
  std::vector<std::uint64_t> roots_;
  std::vector<double> initial_margins_;
  NodeStore store_;
  RowBuffer rows_;
  RowBatch batch_;
};

}  // namespace caper::forest::core

CAPER_EXPORT_AFU(caper::forest::core::ForestAfu);
