#include "sweep/plan.hpp"

#include <algorithm>

#include "host/base/refusal.hpp"
#include "sweep/json_words.hpp"

namespace caper::tool::sweep {
namespace {

constexpr int kPlanFormat = 1;

json job_json(const Job& job) {
  return {{"directory", from_word(job.directory)},
          {"program", from_words(job.program)},
          {"afus", from_words(job.afus)},
          {"flags", from_words(job.flags)}};
}

Plan to_plan(const json& file) {
  const json& job = file.at("job");
  Plan plan{.caper = to_word(file.at("caper")),
            .job = {to_word(job.at("directory")), to_words(job.at("program")),
                    to_words(job.at("afus")), to_words(job.at("flags"))},
            .modules = to_words(file.at("modules")),
            .timeout = file.at("timeout"),
            .grid = {{}, to_words(file.at("chaos_flags")), {}}};
  for (const json& axis : file.at("axes")) {
    plan.grid.axes.push_back({axis.at("name"), to_words(axis.at("values"))});
  }
  for (const json& entry : file.at("points")) {
    Point& point = plan.grid.points.emplace_back();
    entry.at(0).get_to(point.id);
    entry.at(1).get_to(point.place);
    if (!entry.at(2).is_null()) point.seed = entry.at(2).get<std::uint64_t>();
    entry.at(3).get_to(point.chaos);
  }
  return plan;
}

bool is_whole(const Plan& plan) {
  const auto fits = [&axes = plan.grid.axes](const Point& point) {
    const auto within = [](std::size_t at, const Axis& axis) { return at < axis.values.size(); };
    // The id becomes the name of a directory.
    return !point.id.empty() &&
           point.id.find_first_not_of("0123456789abcdef") == std::string::npos &&
           std::ranges::equal(point.place, axes, within);
  };
  return !plan.job.program.empty() && plan.modules.size() == plan.job.afus.size() &&
         !plan.grid.axes.empty() && !plan.grid.points.empty() &&
         plan.grid.points.size() <= kMaxPoints && std::ranges::all_of(plan.grid.points, fits);
}

}  // namespace

std::string Job::identity() const { return job_json(*this).dump(); }

std::string plan_text(const Plan& plan) {
  json file{{"format", kPlanFormat},     {"caper", from_word(plan.caper)},
            {"job", job_json(plan.job)}, {"modules", from_words(plan.modules)},
            {"timeout", plan.timeout},   {"chaos_flags", from_words(plan.grid.chaos_flags)}};
  for (const Axis& axis : plan.grid.axes) {
    file["axes"].push_back({{"name", axis.name}, {"values", from_words(axis.values)}});
  }
  for (const Point& point : plan.grid.points) {
    file["points"].push_back(
        json::array({point.id, point.place, point.seed ? json(*point.seed) : json(), point.chaos}));
  }
  return file.dump() + "\n";
}

Plan read_plan(const fs::path& file) {
  const std::string text = read_text(file);
  try {
    const json parsed = json::parse(text);
    if (parsed.at("format") != kPlanFormat) {
      refuse("{} was written by another version of Caper; --fresh starts again", file.string());
    }
    Plan plan = to_plan(parsed);
    if (is_whole(plan)) return plan;
  } catch (const json::exception&) {  // NOLINT(bugprone-empty-catch): refused below.
  }
  refuse("{} is damaged; delete it and repeat the sweep's command, which keeps finished points",
         file.string());
}

}  // namespace caper::tool::sweep
