// A session's own memory. The model lays its pages over whatever the card touches, so the counts
// depend on which tensors are neighbours and which addresses come again. Here that follows from the
// session's own calls, and not from the rest of the program.
#pragma once

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

/// For one thread at a time. Any thread may free a block, and blocks may outlive it.
class Heap {
 public:
  /// While it lasts, allocate() takes from that heap on this thread.
  class Use {
   public:
    explicit Use(Heap& heap);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    Heap* before_;
  };

  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  /// Null if there is none.
  static Heap* in_use();

  std::shared_ptr<std::byte> take(Index bytes);
  /// Replaces those that lie elsewhere, and span no more than `most_bytes`, by copies. These have
  /// the same strides, and share what the arrays shared.
  void adopt(std::span<Array> arrays, Index most_bytes);
  /// Gives what is free back to the system.
  void trim();

 private:
  class Chunk;

  std::vector<std::shared_ptr<Chunk>> chunks_;
};

}  // namespace caper::graph::detail
