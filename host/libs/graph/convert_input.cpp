#include <caper/graph/session.hpp>
#include <cmath>

#include "host/libs/graph/view.hpp"

namespace caper::graph {
namespace {

/// Calls `visit` with the elements in the widest type of their kind, which holds them exactly.
template <typename Visit>
void with_widened(const Array& array, Visit visit) {
  const auto as = [&]<typename Wide>(Wide) {
    const bool is_ready = array.type() == type_of<Wide>() && array.is_row_major();
    const Array wide = is_ready ? array : array.copy_as(type_of<Wide>());
    visit(wide.values<Wide>());
  };
  if (detail::is_float(array.type())) return as(double{});
  detail::is_signed_integer(array.type()) ? as(std::int64_t{}) : as(std::uint64_t{});
}

template <typename Given, typename Result>
bool is_preserved(Given given, Result result) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  if constexpr (std::floating_point<Given> && std::floating_point<Result>) {
    return std::isfinite(result) || !std::isfinite(given);
  } else {
    return static_cast<long double>(given) == static_cast<long double>(result);
  }
}

}  // namespace

Array convert_input(const Port& port, const Array& array) {
  if (array.type() == port.type) return array;
  Array converted = array.copy_as(port.type);
  with_widened(array, [&](auto given) {
    with_widened(converted, [&](auto result) {
      for (std::size_t i = 0; i < given.size(); ++i) {
        if (is_preserved(given[i], result[i])) continue;
        throw InputError(
            "the input " + port.name,
            fmt::format("it is {}, and the model's {} can't hold its element {}, which is {}",
                        name_of(array.type()), name_of(port.type), i, given[i]));
      }
    });
  });
  return converted;
}

}  // namespace caper::graph
