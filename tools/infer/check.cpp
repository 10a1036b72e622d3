// Cases in ONNX's test layout: model.onnx beside test_data_set_N/{input,output}_K.pb.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/base/refusal.hpp"
#include "tools/infer/settings.hpp"
#include "tools/infer/terminal.hpp"

namespace caper::infer {
namespace {

using graph::Array;
using graph::Type;

std::vector<fs::path> find_cases(const fs::path& folder) {
  if (!fs::is_directory(folder)) refuse("--check takes a folder, and {} is none", folder.string());
  if (fs::exists(folder / "model.onnx")) return {folder};
  std::vector<fs::path> cases;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (!entry->is_directory() || !fs::exists(entry->path() / "model.onnx")) continue;
    cases.push_back(entry->path());
    entry.disable_recursion_pending();
  }
  if (cases.empty()) refuse("no folder in {} has a model.onnx", folder.string());
  std::ranges::sort(cases);
  return cases;
}

std::vector<Array> numbered_tensors(const fs::path& set, std::string_view kind) {
  std::vector<Array> arrays;
  while (true) {
    const fs::path path = set / fmt::format("{}_{}.pb", kind, arrays.size());
    if (!fs::exists(path)) return arrays;
    arrays.push_back(onnx::load_tensor(path));
  }
}

/// NumPy has no bfloat16, so older cases hold its bits as uint16.
Array as_meant(const Array& array, Type type) {
  if (type != Type::BFloat16 || array.type() != Type::UInt16) return array;
  return Array::borrow(array.data(), type, array.shape(), array.strides(), array.owner());
}

template <typename T, typename Agree>
void compare_as(const std::string& name, const Array& got, const Array& wanted, Agree agree) {
  const Array wide_got = got.copy_as(graph::type_of<T>());
  const Array wide_wanted = wanted.copy_as(graph::type_of<T>());
  const std::span<T> ours = wide_got.values<T>();
  const std::span<T> theirs = wide_wanted.values<T>();
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = ours.size(); i-- > 0;) {
    if (agree(ours[i], theirs[i])) continue;
    ++wrong;
    first = i;
  }
  if (wrong == 0) return;
  const auto text = [](T x) {
    return std::integral<T> ? fmt::to_string(x) : fmt::format("{:.9g}", static_cast<double>(x));
  };
  refuse("{} differs in {} of {} elements; element {} is {}, not {}", name, wrong, ours.size(),
         first, text(ours[first]), text(theirs[first]));
}

void compare(const std::string& name, const Array& got, const Array& wanted,
             const Settings& settings) {
  if (got.spec() != wanted.spec()) {
    refuse("{} is {} [{}], not {} [{}]", name, name_of(got.type()), fmt::join(got.shape(), ", "),
           name_of(wanted.type()), fmt::join(wanted.shape(), ", "));
  }
  if (graph::numpy_type(got.type()) > Type::Float64)
    return compare_as<std::int64_t>(name, got, wanted, std::equal_to());
  compare_as<double>(name, got, wanted, [&](double ours, double theirs) {
    if (!std::isfinite(theirs)) return ours == theirs || (std::isnan(ours) && std::isnan(theirs));
    return std::abs(ours - theirs) <=
           settings.absolute_tolerance + settings.relative_tolerance * std::abs(theirs);
  });
}

void check_set(graph::Session& session, const fs::path& set, const Settings& settings) {
  const std::vector<Array> inputs = numbered_tensors(set, "input");
  const std::vector<Array> wanted = numbered_tensors(set, "output");
  if (inputs.size() != session.inputs().size() || wanted.size() != session.outputs().size()) {
    refuse("{} has {} inputs and {} outputs, but the model has {} and {}", set.filename().string(),
           inputs.size(), wanted.size(), session.inputs().size(), session.outputs().size());
  }
  graph::Feeds feeds;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    feeds[session.inputs()[i].name] = as_meant(inputs[i], session.inputs()[i].type);
  }
  const graph::Result result = session.run(feeds);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Array& got = result.outputs[i];
    compare(result.names[i], got, as_meant(wanted[i], got.type()), settings);
  }
}

void check_case(const fs::path& folder, const Settings& settings) {
  std::vector<fs::path> sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("test_data_set_")) sets.push_back(entry);
  }
  if (sets.empty()) refuse("it has no folder test_data_set_0");
  std::ranges::sort(sets);
  graph::Session session(onnx::load(folder / "model.onnx").graph, settings.session);
  for (const fs::path& set : sets) check_set(session, set, settings);
}

}  // namespace

int check(const Settings& settings) {
  std::vector<fs::path> cases;
  for (const fs::path& folder : settings.checks)
    std::ranges::copy(find_cases(folder), std::back_inserter(cases));
  Progress progress("cases", settings.quiet);
  std::size_t passed = 0;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    progress.show(i, cases.size());
    try {
      check_case(cases[i], settings);
      ++passed;
    } catch (const OpenError&) {
      throw;
    } catch (const std::exception& error) {
      progress.clear();
      const fs::path name = (cases[i] / "").parent_path().filename();
      print(fmt::format("FAILED {}: {}\n", printable(name.string()), printable(error.what())));
    }
  }
  progress.clear();
  print(fmt::format("{} of {} cases passed\n", passed, cases.size()));
  return passed == cases.size() ? 0 : 1;
}

}  // namespace caper::infer
