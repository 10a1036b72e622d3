// tree-search: many lookups at once in a binary search tree of the program's own nodes.
#include <caper/afu/tree_search.h>

#include "afu/kit/fields.hpp"

using namespace caper::afu;

class TreeSearch : public JobAfu<caper_tree_search_job> {
  using Job = caper_tree_search_job;
  using Node = caper::HostPtr<const void>;
  static constexpr std::size_t kLookupsAtOnce = 32;
  static constexpr std::size_t kKeysInABatch = 512;
  /// Every lookup passes these, and reads of one line that miss would queue behind each other.
  static constexpr std::uint64_t kCachedLevels = 6;
  /// Assumed, and as for a hop of the walk.
  static constexpr std::uint64_t kCyclesPerNode = 5;

 public:
  static constexpr caper::Descriptor kDescriptor{.device = 0x0003};

  Task<> run(Local<Job>& job) override {
    const std::size_t key_size = job[&Job::key_size];
    if (key_size < 1 || key_size > 8 || job[&Job::key_signed] > 1) throw InvalidJob();
    for (std::uint64_t done = 0; done < job[&Job::count]; done += batch_) {
      batch_ = std::min(kKeysInABatch, job[&Job::count] - done);
      taken_ = 0;
      co_await read(job[&Job::keys].as<std::byte>() + done * key_size,
                    std::span(keys_).first(batch_ * key_size));
      std::array<Task<>, kLookupsAtOnce> lanes;
      for (Task<>& lane : lanes) lane = search_batch(job);
      for (Task<>& lane : lanes) co_await lane;
      co_await write(job[&Job::found] + done, std::span(found_).first(batch_));
    }
  }

 private:
  Task<> search_batch(Local<Job>& job) {
    const std::size_t key_size = job[&Job::key_size];
    const std::array<Field, 3> fields{Field{job[&Job::key_offset], key_size},
                                      Field{job[&Job::left_offset], 8},
                                      Field{job[&Job::right_offset], 8}};
    // Flipping the sign bit puts signed keys in unsigned order.
    const std::uint64_t sign = std::uint64_t{job[&Job::key_signed]} << (8 * key_size - 1);
    while (taken_ < batch_) {
      const std::size_t index = taken_++;
      std::uint64_t wanted = 0;
      std::memcpy(&wanted, &keys_[index * key_size], key_size);
      Node node = job[&Job::root];
      for (std::uint64_t depth = 0; node; ++depth) {
        if (depth != 0 && depth == job[&Job::depth_limit]) throw InvalidJob();
        if (depth < kCachedLevels) prefetch(node.as<std::byte>(fields[0].offset));
        const auto [key, left, right] = co_await read_fields(node, fields);
        co_await compute(kCyclesPerNode);
        job.set(&Job::nodes_visited, job[&Job::nodes_visited] + 1);
        if (key == wanted) break;
        node = Node::at((wanted ^ sign) < (key ^ sign) ? left : right);
      }
      found_[index] = node;
      if (node) job.set(&Job::hits, job[&Job::hits] + 1);
    }
  }

  std::array<std::byte, 8 * kKeysInABatch> keys_{};
  std::array<Node, kKeysInABatch> found_;
  std::size_t batch_ = 0;
  std::size_t taken_ = 0;
};

CAPER_EXPORT_AFU(TreeSearch);
