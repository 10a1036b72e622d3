#include "tools/lib/sweep/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "host/base/refusal.hpp"
#include "host/profile/profile.hpp"
#include "host/profile/values.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/results/chaos_names.hpp"

namespace caper::tool::sweep {
namespace {

constexpr std::size_t kIdLength = 16;

/// A point without its seed.
struct Configuration {
  std::vector<std::size_t> coordinates;
  std::string identity;
  bool injects_faults = false;
};

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

/// A comma in brackets is part of a value, as in slot.protocols=[capi1,capi2],capi1.
Arguments split_list(const std::string& list, const std::string& flag) {
  Arguments items(1);
  bool in_brackets = false;
  for (const char letter : list) {
    in_brackets = letter == '[' || (in_brackets && letter != ']');
    if (letter == ',' && !in_brackets) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  if (in_brackets) refuse("{} has a [ without its ] in '{}'", flag, list);
  for (std::string& item : items) {
    item = trimmed(item);
    if (item.empty()) refuse("{} has an empty value in '{}'", flag, list);
  }
  return items;
}

std::vector<Axis> read_axes(const GridRequest& request) {
  std::vector<Axis> axes{{"profile", {}}};
  for (const std::string& list : request.profiles) {
    std::error_code ignored;
    const bool is_one_file = fs::is_regular_file(list, ignored);
    append(axes[0].values, is_one_file ? Arguments{list} : split_list(list, "--profile"));
  }
  if (axes[0].values.empty()) axes[0].values = {profile::builtin_profiles()[0].name};
  for (const std::string& setting : request.settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      refuse("--set takes KEY=A,B,..., as in psl.credits=8,32, not '{}'", setting);
    }
    const std::string key = trimmed(setting.substr(0, equals));
    if (key == axes[0].name) refuse("profiles are chosen by --profile P,Q, not by --set");
    if (std::ranges::count(axes, key, &Axis::name) != 0) {
      refuse("--set {} is given twice; list all of its values in one, with commas", key);
    }
    axes.push_back({key, split_list(setting.substr(equals + 1), "--set " + key)});
  }
  return axes;
}

void require_within_limit(double points) {
  if (points > static_cast<double>(kMaxPoints)) {
    refuse("the grid has at least {:.0f} points, and the limit is {}", points, kMaxPoints);
  }
}

Arguments settings_at(const std::vector<Axis>& axes, const std::vector<std::size_t>& coordinates) {
  Arguments settings;
  for (std::size_t i = 1; i < axes.size(); ++i) {
    settings.push_back(axes[i].name + "=" + axes[i].values.at(coordinates.at(i)));
  }
  return settings;
}

/// Of every value in the profile, and nothing of how they were written.
std::string profile_hash(const psl::Parameters& parameters) {
  std::string values;
  for (const profile::Key& key : profile::profile_keys())
    values += profile::value_text(parameters, key) + '\n';
  for (const auto& [key, value] : profile::design_values(parameters.design))
    values += fmt::format("{}={}\n", key, value);
  return build::content_hash(values);
}

std::vector<Configuration> list_configurations(const std::vector<Axis>& axes) {
  double count = 1;
  for (const Axis& axis : axes) count *= static_cast<double>(axis.values.size());
  require_within_limit(count);

  std::vector<Configuration> configurations(static_cast<std::size_t>(count));
  std::map<std::string, const Configuration*> seen;
  for (std::size_t index = 0; index < configurations.size(); ++index) {
    Configuration& configuration = configurations[index];
    configuration.coordinates.resize(axes.size());
    for (std::size_t i = axes.size(), rest = index; i-- > 0; rest /= axes[i].values.size()) {
      configuration.coordinates[i] = rest % axes[i].values.size();
    }
    const std::string& profile = axes[0].values[configuration.coordinates[0]];
    const auto parameters =
        profile::load_profile(profile, settings_at(axes, configuration.coordinates)).parameters;
    configuration.identity = profile_hash(parameters) + profile;
    configuration.injects_faults = parameters.paged_percent != 0;
    if (const auto [twin, is_new] = seen.emplace(configuration.identity, &configuration); !is_new) {
      const auto differs =
          std::ranges::mismatch(configuration.coordinates, twin->second->coordinates).in1;
      const Axis& axis =
          axes[static_cast<std::size_t>(differs - configuration.coordinates.begin())];
      refuse("{} is given the value {} twice", axis.name, axis.values[*differs]);
    }
  }
  return configurations;
}

Arguments flags_for(psl::ChaosKinds kinds) {
  const auto left_out = results::names_of(psl::ChaosKinds{~kinds.bits});
  if (left_out.empty()) return {"--chaos"};
  return {"--chaos-except", fmt::format("{}", fmt::join(left_out, ","))};
}

}  // namespace

Arguments Grid::flags(const Point& point) const {
  Arguments words{"--profile", value(point, 0)};
  for (const std::string& setting : settings_at(axes, point.coordinates)) {
    append(words, {"--set", setting});
  }
  if (point.chaos) append(words, chaos_flags);
  if (point.seed) append(words, {"--seed", std::to_string(*point.seed)});
  return words;
}

std::string Grid::name(const Point& point) const {
  std::string text = value(point, 0);
  for (std::size_t i = 1; i < axes.size(); ++i) {
    if (axes[i].values.size() > 1) text += fmt::format(", {}={}", axes[i].name, value(point, i));
  }
  if (point.seed) text += fmt::format(", {}seed {}", point.chaos ? "chaos " : "", *point.seed);
  return text;
}

Grid make_grid(const GridRequest& request, const std::string& workload) {
  const bool all_chaos = request.chaos.any();
  Grid grid{read_axes(request), flags_for(all_chaos ? request.chaos : psl::ChaosKinds::all()), {}};
  const std::vector<Configuration> configurations = list_configurations(grid.axes);
  const bool any_faults = std::ranges::any_of(configurations, &Configuration::injects_faults);
  // Seeds that would change nothing bring chaos with them, beside a calm run for the times.
  const bool adds_chaos = request.seeds && !all_chaos && !any_faults;
  if (request.first_seed && !all_chaos && !any_faults && !adds_chaos) {
    refuse("--seed needs --seeds, --chaos, or a profile that injects faults");
  }
  const std::uint64_t first = request.first_seed.value_or(1);
  const std::uint64_t seeds = request.seeds.value_or(1);
  if (seeds - 1 > std::numeric_limits<std::uint64_t>::max() - first) {
    refuse("the last seed would be past 2^64 - 1");
  }

  const auto is_seeded = [&](const Configuration& configuration) {
    return all_chaos || adds_chaos ||
           (configuration.injects_faults && (request.seeds || request.first_seed));
  };
  const auto runs_unseeded = [&](const Configuration& configuration) {
    return adds_chaos || !is_seeded(configuration);
  };
  require_within_limit(static_cast<double>(std::ranges::count_if(configurations, runs_unseeded)) +
                       static_cast<double>(std::ranges::count_if(configurations, is_seeded)) *
                           static_cast<double>(seeds));
  const auto add = [&](const Configuration& configuration, std::optional<std::uint64_t> seed,
                       bool chaos) {
    const std::string id =
        build::content_hash(fmt::format("{}\n{}\n{}\n{}", workload, configuration.identity,
                                        seed.value_or(0), chaos ? grid.chaos_flags.back() : ""));
    grid.points.push_back({id.substr(0, kIdLength), configuration.coordinates, seed, chaos});
  };
  for (const Configuration& configuration : configurations) {
    if (runs_unseeded(configuration)) add(configuration, std::nullopt, false);
    for (std::uint64_t i = 0; is_seeded(configuration) && i < seeds; ++i) {
      add(configuration, first + i, all_chaos || adds_chaos);
    }
  }
  return grid;
}

std::string explain_seeds(const Grid& grid) {
  std::vector<std::uint64_t> seeds;
  for (const Point& point : grid.points) {
    if (point.seed) seeds.push_back(*point.seed);
  }
  if (seeds.empty()) return "";
  const std::string which = seeds.front() == seeds.back()
                                ? fmt::format("seed {}", seeds.front())
                                : fmt::format("seeds {} to {}", seeds.front(), seeds.back());
  if (std::ranges::all_of(grid.points, &Point::chaos)) {
    return fmt::format("each setting runs under chaos, with {}", which);
  }
  if (std::ranges::any_of(grid.points, &Point::chaos)) {
    return fmt::format(
        "each setting runs once as it is, for its times, and then under chaos with {}, to find "
        "bugs",
        which);
  }
  return fmt::format("each setting that injects faults runs with {}, and without chaos", which);
}

}  // namespace caper::tool::sweep
