#include "host/libs/graph/plan/paging.hpp"

#include <algorithm>
#include <caper/graph/session.hpp>

#include "host/libs/graph/memory.hpp"

namespace caper::graph {

namespace detail {
namespace {

bool appends_to(const Node& node, Index value) {
  if (!node.is("Concat") || node.inputs.size() != 2 || node.inputs[1] == value) return false;
  const auto* number = attribute_in<Index>(node.attributes, "axis");
  return number != nullptr && (*number == 2 || *number == -2);
}

}  // namespace

std::vector<CachedInput> find_cached_inputs(const GraphImpl& impl) {
  std::multimap<Index, const Node*> readers;
  for (const Node& node : impl.nodes) {
    for (const Index value : node.inputs) {
      if (!node.is("Shape")) readers.emplace(value, &node);
    }
  }
  std::vector<CachedInput> found;
  for (std::size_t input = 0; input < impl.inputs.size(); ++input) {
    const Port& port = impl.inputs[input];
    const Index value = impl.input_values[input];
    if (!port.shape || port.shape->size() != 4 || readers.count(value) != 1) continue;
    const std::vector<Dimension>& shape = *port.shape;
    const Index heads = shape[1].size.value_or(0);
    const Index width = shape[3].size.value_or(0);
    const Node& reader = *readers.find(value)->second;
    const auto output = std::ranges::find(impl.output_values, reader.outputs[0]);
    if (shape[0].size.value_or(1) != 1 || heads == 0 || shape[2].size || width == 0 ||
        !appends_to(reader, value) || output == impl.output_values.end() ||
        std::ranges::count(impl.output_values, value) > 0)
      continue;
    found.push_back({input, static_cast<std::size_t>(output - impl.output_values.begin()),
                     reader.outputs[0], port.type, heads, width});
  }
  return found;
}

View append_tokens(Tracer& tracer, const CachedInput& input, std::vector<Array>& pages,
                   Index length, const View& tokens) {
  const Index added = tokens.rank() == 4 ? tokens.shape[2] : 0;
  if (tokens.type != input.type || tokens.shape != Shape{1, input.heads, added, input.width}) {
    refuse("a KvCache holds one sequence, of [1, {}, tokens, {}] in {}, and not {} in {}",
           input.heads, input.width, name_of(input.type), text_of(tokens.shape),
           name_of(tokens.type));
  }
  const Index total = length + added;
  PagedSource source{.whole = tracer.temporary(input.type, {1, input.heads, total, input.width}),
                     .table = {},
                     .pages = {},
                     .first_written = static_cast<std::size_t>(length / kPageTokens)};
  Shape addresses;
  for (Index first = 0; first < total; first += kPageTokens) {
    if (addresses.size() == pages.size()) {
      pages.push_back(uninitialised(input.type, {input.heads, kPageTokens, input.width}));
    }
    const Array& memory = pages[addresses.size()];
    addresses.push_back(reinterpret_cast<Index>(memory.data()));
    const View& page = source.pages.emplace_back(tracer.page(memory));
    const Index end = std::min(first + kPageTokens, total);
    if (const Index start = std::max(first, length); start < end) {
      tracer.copy(tokens.at(0, 0).sliced(1, start - length, end - start),
                  page.sliced(1, start - first, end - start));
    }
    tracer.copy(page.sliced(1, 0, end - first),
                source.whole.at(0, 0).sliced(1, first, end - first));
  }
  source.table = tracer.list(addresses);
  return (tracer.program.paged[source.whole.buffer] = source).whole;
}

Index length_after(const Program& program) {
  std::set<Index> lengths;
  for (const auto& [buffer, source] : program.paged) lengths.insert(source.whole.shape[2]);
  if (lengths.size() == 1) return *lengths.begin();
  throw InputError("the KvCache", "the model appends more tokens to some of it than to the rest");
}

}  // namespace detail

KvCache::KvCache() = default;
KvCache::KvCache(KvCache&& other) noexcept = default;
KvCache& KvCache::operator=(KvCache&& other) noexcept = default;
KvCache::~KvCache() = default;

std::int64_t KvCache::length() const { return pages_ ? pages_->length : 0; }

std::int64_t KvCache::pages() const {
  const std::int64_t each = (length() + detail::kPageTokens - 1) / detail::kPageTokens;
  return pages_ ? each * std::ssize(pages_->streams) : 0;
}

void KvCache::truncate(std::int64_t length) {
  if (length < 0 || length > this->length()) {
    throw std::invalid_argument(
        fmt::format("a cache of {} tokens can't be cut to {}", this->length(), length));
  }
  if (length == 0) return pages_.reset();
  pages_->length = length;
  for (std::vector<Array>& stream : pages_->streams) {
    stream.resize(
        static_cast<std::size_t>((length + detail::kPageTokens - 1) / detail::kPageTokens));
  }
}

}  // namespace caper::graph
