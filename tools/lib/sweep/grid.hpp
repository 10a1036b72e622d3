// The points of a sweep: every choice of a profile and of a value for each key, with its seeds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "psl_model/interface/parameters.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::sweep {

inline constexpr std::size_t kMaxPoints = 10'000;

struct Axis {
  std::string name;  ///< "profile", or a profile's key.
  Arguments values;
};

struct Point {
  /// A hash of all that decides its result, so that it is the same in any grid that has it.
  std::string id;
  /// An index into each axis.
  std::vector<std::size_t> coordinates;
  std::optional<std::uint64_t> seed;
  bool chaos = false;
};

struct Grid {
  std::vector<Axis> axes;  ///< The profiles are first.
  Arguments chaos_flags;   ///< For `caper run`, at the points under chaos.
  std::vector<Point> points;

  [[nodiscard]] const std::string& value(const Point& point, std::size_t axis) const {
    return axes.at(axis).values.at(point.coordinates.at(axis));
  }
  /// What `caper run` takes to be at that point.
  [[nodiscard]] Arguments flags(const Point& point) const;
  /// For messages: the values that set it apart, and its seed.
  [[nodiscard]] std::string name(const Point& point) const;
};

struct GridRequest {
  Arguments profiles;  ///< Each P,Q,...
  Arguments settings;  ///< Each KEY=A,B,...
  std::optional<std::uint64_t> first_seed;
  std::optional<std::uint64_t> seeds;
  psl::ChaosKinds chaos;
};

/// Refuses a grid that is too large, or has a point that `caper run` would refuse. `workload` goes
/// into every id.
Grid make_grid(const GridRequest& request, const std::string& workload);

/// What the seeds are for, in a sentence; empty if there are none.
std::string explain_seeds(const Grid& grid);

}  // namespace caper::tool::sweep
