#include "host/bindings/python/native/options.hpp"

namespace caper::python {
namespace {

const std::initializer_list<const char*> kPrecisions = {"float32", "bfloat16", "int8"};

}  // namespace

std::optional<tensor::Precision> precision_from(const py::handle& name) {
  if (name.is_none()) return std::nullopt;
  return choose<tensor::Precision>("precision", name, kPrecisions);
}

const char* precision_name(tensor::Precision precision) {
  return kPrecisions.begin()[static_cast<std::size_t>(precision)];
}

CardOptions card_options_from(const py::dict& keywords) {
  const auto afu = keyword<std::string>(keywords, "afu");
  return {.speed = choose<Speed>("speed", keywords["speed"], {"timed", "fast"}),
          .profile = keyword<std::string>(keywords, "profile"),
          .settings = keyword<std::vector<std::string>>(keywords, "settings"),
          // These only reach what they are given, and that comes from checked arrays.
          .trusted_addresses = afu == "tensor" || afu == "tensor-rtl" || afu == "forest"};
}

tensor::Options accelerator_options_from(const py::dict& keywords) {
  return {
      .afu = keyword<std::string>(keywords, "afu"),
      .card = card_options_from(keywords),
      .design = {.array_size = keyword<std::int64_t>(keywords, "array_size"),
                 .vector_width = keyword<std::int64_t>(keywords, "vector_width"),
                 .scratchpad_kib = keyword<std::int64_t>(keywords, "scratchpad_kib"),
                 .float32_passes = keyword<std::int64_t>(keywords, "float32_passes")},
      .capabilities = tensor::Capabilities::named(keyword<std::string>(keywords, "capabilities")),
      .threads = keyword<unsigned>(keywords, "threads")};
}

py::dict keywords_of(const Statistics& statistics) {
  py::dict counts;
  counts["cycles"] = statistics.cycles;
  counts["seconds"] = statistics.seconds;
  counts["bursts"] = statistics.bursts;
  counts["host_dependent_bursts"] = statistics.host_dependent_bursts;
  counts["commands"] = statistics.commands;
  counts["bytes_read"] = statistics.bytes_read;
  counts["bytes_written"] = statistics.bytes_written;
  counts["cache_hits"] = statistics.cache_hits;
  counts["cache_misses"] = statistics.cache_misses;
  counts["tlb_misses"] = statistics.tlb_misses;
  counts["interrupts"] = statistics.interrupts;
  counts["faults"] = statistics.faults;
  return counts;
}

}  // namespace caper::python
