#include "host/libs/graph/plan/plan.hpp"

#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/plan/passes.hpp"
#include "host/libs/graph/plan/use_def.hpp"

namespace caper::graph::detail {
namespace {

std::vector<Shape> strides_of(const RunRequest& request) {
  std::vector<Shape> all;
  all.reserve(request.specs.size());
  for (std::size_t i = 0; i < request.specs.size(); ++i) {
    const Array& array = request.elements[i];
    all.push_back(array && !array.is_row_major() ? array.strides() : Shape());
  }
  return all;
}

/// Frees what planning worked out and no step reads. Gives the temporaries' bytes.
Index tidy_buffers(Program& program) {
  std::vector<bool> used(program.buffers.size());
  for (const Step& step : program.steps) {
    for (const Views* views : {&step.in, &step.out}) {
      for (const View& view : *views) {
        if (view) used[static_cast<std::size_t>(view.buffer)] = true;
      }
    }
  }
  Index temporary = 0;
  for (std::size_t i = 0; i < used.size(); ++i) {
    Buffer& buffer = program.buffers[i];
    const bool fixed = buffer.kind == Buffer::Kind::Constant || buffer.kind == Buffer::Kind::Page;
    if (!used[i] || !fixed) buffer.owner.reset();
    if (used[i] && buffer.kind == Buffer::Kind::Temporary) temporary += whole_lines(buffer.bytes);
  }
  return temporary;
}

/// Whether the host must read what one of those steps writes, to submit this one.
bool needs_result_of(const Step& step, std::span<const Step> earlier, const Program& program) {
  for (std::size_t slot = kScaleOfA; slot < step.in.size(); ++slot) {
    const auto writes = [&](const Step& other) {
      return std::ranges::count(other.out, step.in[slot].buffer, &View::buffer) != 0;
    };
    if (step.is_read_when_submitted(slot) && !program.is_constant(step.in[slot]) &&
        std::ranges::any_of(earlier, writes))
      return true;
  }
  return false;
}

}  // namespace

Plan::Plan(const GraphImpl& impl, const RunRequest& request, const Target& target)
    : after_(request.after),
      specs_(request.specs),
      strides_(strides_of(request)),
      outputs_(request.outputs) {
  Tracer tracer(target);
  stop = trace(tracer, impl, request);
  with_context<ModelError>("the plan", [&] {
    remove_dead_steps(tracer.program);
    fuse_formulas(tracer.program);
    fuse_quantised(tracer.program, target);
    fuse_epilogues(tracer.program, target);
    fuse_attention(tracer);
    program = std::move(tracer.program);
    elide_copies(program, target);
    for (Step& step : program.steps) target.place(step);
    schedule(program);
    arena_bytes = lay_out_arena(program);
    Index bytes = arena_bytes;
    for (const View& output : program.outputs) bytes += program.buffer_of(output).bytes;
    require_memory(bytes, "its tensors");
  });
  bytes_without_reuse = tidy_buffers(program);
  operations.resize(program.steps.size());

  constexpr Index kMostElementsKept = 1024;
  reusable = request.pages == nullptr;
  for (const Index input : tracer.inputs_read()) {
    const Array& array = request.elements[static_cast<std::size_t>(input)];
    reusable = reusable && array.size() <= kMostElementsKept;
    if (reusable) elements_[static_cast<std::size_t>(input)] = array.copy_as(array.type());
  }
}

bool Plan::fits(const RunRequest& request) const {
  if (request.pages != nullptr || request.after != after_ || request.specs != specs_ ||
      request.outputs != outputs_ || strides_of(request) != strides_)
    return false;
  return std::ranges::all_of(elements_, [&](const auto& entry) {
    const auto& [input, kept] = entry;
    const Array& given = request.elements[input];
    return given && std::memcmp(given.copy_as(kept.type()).data(), kept.data(),
                                static_cast<std::size_t>(kept.size()) * size_of(kept.type())) == 0;
  });
}

std::pair<std::size_t, std::optional<Precision>> Plan::list_from(std::size_t first) const {
  std::optional<Precision> precision;
  std::size_t end = first;
  for (; end < program.steps.size() && program.steps[end].why_host.empty(); ++end) {
    const std::optional<Precision>& own = program.steps[end].precision;
    if ((own && precision && own != precision) ||
        needs_result_of(program.steps[end], std::span(program.steps).subspan(first, end - first),
                        program))
      break;
    if (own) precision = own;
  }
  return {end, precision};
}

Report Plan::empty_report(const std::string& afu) const {
  Report report{.intermediate_bytes = arena_bytes, .bytes_without_reuse = bytes_without_reuse};
  report.layers.reserve(program.steps.size());
  std::size_t listed = 0;
  for (const Step& step : program.steps) {
    if (step.why_host.empty() && report.layers.size() >= listed) {
      listed = list_from(report.layers.size()).first;
      ++report.lists;
    }
    std::string place = step.plugin ? step.plugin->place() : step.why_host.empty() ? afu : "host";
    if (place == "host") ++report.host_layers;
    std::string why = place == "host" ? step.why_host : "";
    report.layers.push_back({step.layer, step.operation, std::move(place), std::move(why)});
  }
  return report;
}

}  // namespace caper::graph::detail
