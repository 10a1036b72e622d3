#include "host/instrument/mapping_finder.hpp"

#include <algorithm>

#include "host/base/mapping_list.hpp"
#include "psl_model/interface/address_space.hpp"

namespace caper::instrument {
namespace {

// After this many, reading the list may take a fiftieth of the time.
constexpr unsigned kFreeReads = 32;
constexpr int kPauseForEachRead = 50;

}  // namespace

void MappingFinder::attach(std::uint16_t space, pid_t process) {
  spaces_[space] = {process};
  recent_ = {};
  // Whatever the others have used up, a new program gets one look.
  next_read_ = {};
}

void MappingFinder::doubt() {
  if (!may_read()) return;
  for (auto& [number, space] : spaces_) space.in_doubt = true;
  recent_ = {};
}

bool MappingFinder::may_read() const { return reads_ < kFreeReads || Clock::now() >= next_read_; }

void MappingFinder::read(Space& space) {
  const Clock::time_point began = Clock::now();
  space.areas = read_areas(space.process);
  space.in_doubt = false;
  reads_ = std::min(reads_ + 1, kFreeReads);
  next_read_ = began + kPauseForEachRead * (Clock::now() - began);
}

std::vector<MappingFinder::Area> MappingFinder::read_areas(pid_t process) {
  std::vector<Area> areas;
  const std::string list = list_of_mappings(process);
  for (const ListedMapping& mapping : parse_mappings(list)) {
    Area area{mapping.start, mapping.end, std::string(mapping.name)};
    const Area* before = areas.empty() ? nullptr : &areas.back();
    if (area.name.starts_with('/')) {
      const bool continues = mapping.offset != 0 && before != nullptr && before->name == area.name;
      area.image = area.name;
      area.image_start = continues ? before->image_start : area.start - mapping.offset;
    } else if (before != nullptr && before->end == area.start && before->name.starts_with('/')) {
      area.image = before->image;
      area.image_start = before->image_start;
    }
    areas.push_back(std::move(area));
  }
  return areas;
}

[[gnu::noinline]] std::uint32_t MappingFinder::search(psl::Address key) {
  const psl::Address address = psl::address_of_key(key);
  const psl::Address space_key = key ^ address;
  const auto known = spaces_.find(key >> psl::kContextShift);
  if (known == spaces_.end()) return TrafficStats::kOtherMapping;
  Space& space = known->second;
  const auto look = [&]() -> Area* {
    const auto area = std::ranges::upper_bound(space.areas, address, {}, &Area::end);
    return area != space.areas.end() && area->start <= address ? &*area : nullptr;
  };
  if (space.in_doubt || (look() == nullptr && may_read())) read(space);
  Area* area = look();
  if (area == nullptr) return TrafficStats::kOtherMapping;
  if (area->index == TrafficStats::kOtherMapping) area->index = enter(*area);
  recent_[searches_++ % recent_.size()] = {area->start ^ space_key, area->end - area->start,
                                           area->index};
  return area->index;
}

std::uint32_t MappingFinder::enter(const Area& area) {
  const std::uint32_t last =
      std::min<std::uint32_t>(traffic_.last_mapping, TrafficStats::kMappings - 1);
  for (std::uint32_t index = 1; index <= last; ++index) {
    Mapping& known = traffic_.mappings[index];
    // A heap grows at its end, and a stack or merged anonymous memory at its start.
    if ((known.start == area.start || known.end == area.end) && known.name.str() == area.name) {
      known.start = std::min(known.start, area.start);
      known.end = std::max(known.end, area.end);
      return index;
    }
  }
  if (last + 1 == TrafficStats::kMappings) return TrafficStats::kOtherMapping;
  Mapping& fresh = traffic_.mappings[last + 1];
  fresh.start = area.start;
  fresh.end = area.end;
  fresh.name.assign(area.name);
  fresh.image.assign(area.image);
  fresh.image_start = area.image_start;
  return traffic_.last_mapping = last + 1;
}

}  // namespace caper::instrument
