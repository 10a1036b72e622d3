#include <algorithm>

#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/plan/passes.hpp"

namespace caper::graph::detail {
namespace {

/// First fit, so that the same few lines stay in the caches.
class Arena {
 public:
  Index take(Index bytes) {
    auto gap = std::ranges::find_if(gaps_, [&](const auto& each) { return each.second >= bytes; });
    if (gap == gaps_.end()) {
      if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
        size_ = gaps_.extract(std::prev(gaps_.end())).key();
      }
      return std::exchange(size_, size_ + bytes);
    }
    const auto [first, room] = *gap;
    gaps_.erase(gap);
    if (room > bytes) gaps_[first + bytes] = room - bytes;
    return first;
  }

  void deallocate(Index first, Index bytes) {
    if (const auto next = gaps_.extract(first + bytes)) bytes += next.mapped();
    const auto after = gaps_.lower_bound(first);
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == first) {
      std::prev(after)->second += bytes;
    } else {
      gaps_[first] = bytes;
    }
  }

  [[nodiscard]] Index size() const { return size_; }

 private:
  std::map<Index, Index> gaps_;
  Index size_ = 0;
};

/// Whether the step may write its output over this operand.
bool may_overwrite(const Step& step, std::size_t slot, const Program& program) {
  const bool rows = step.kind >= Kind::Softmax && step.kind <= Kind::RmsNorm;
  if (step.kind != Kind::Map && (!rows || slot != 0)) return false;
  const View& in = step.in[slot];
  View out = step.out[0];
  const Index bytes = out.size() * bytes_of(out.type);
  if (program.buffer_of(out).bytes != bytes || program.buffer_of(in).bytes != bytes) return false;
  out.buffer = in.buffer;
  const auto sharing = std::ranges::count(step.in, in.buffer, &View::buffer);
  return sharing == std::ranges::count(step.in, out) && (!rows || sharing == 1);
}

}  // namespace

Index lay_out_arena(Program& program) {
  constexpr std::size_t kNever = SIZE_MAX;
  std::vector<std::size_t> last_use(program.buffers.size(), kNever);
  std::vector<bool> placed(program.buffers.size());
  const auto number = [](const View& view) { return static_cast<std::size_t>(view.buffer); };
  const auto room = [&](const View& view) {
    return whole_lines(std::max<Index>(program.buffer_of(view).bytes, 1));
  };
  const auto each_temporary = [&](const Views& views, auto use) {
    for (const View& view : views) {
      if (view && program.buffer_of(view).kind == Buffer::Kind::Temporary) use(view);
    }
  };
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const auto note = [&](const View& view) { last_use[number(view)] = i; };
    each_temporary(program.steps[i].in, note);
    each_temporary(program.steps[i].out, note);
  }
  Arena arena;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    const auto ends_here = [&](const View& view) {
      return view && placed[number(view)] && last_use[number(view)] == i;
    };
    each_temporary(step.out, [&](const View& out) {
      if (placed[number(out)]) return;
      placed[number(out)] = true;
      for (std::size_t slot = 0; slot < step.in.size(); ++slot) {
        if (!ends_here(step.in[slot]) || !may_overwrite(step, slot, program)) continue;
        program.buffer_of(out).place = program.buffer_of(step.in[slot]).place;
        last_use[number(step.in[slot])] = kNever;
        return;
      }
      program.buffer_of(out).place = arena.take(room(out));
    });
    const auto release = [&](const View& view) {
      if (!ends_here(view)) return;
      arena.deallocate(program.buffer_of(view).place, room(view));
      last_use[number(view)] = kNever;
    };
    each_temporary(step.in, release);
    each_temporary(step.out, release);
  }
  return arena.size();
}

}  // namespace caper::graph::detail
