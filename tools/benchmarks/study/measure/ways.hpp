// The ways of doing a job, each put together from a Workload's steps.
#pragma once

#include <functional>

#include "tools/benchmarks/study/measure/workload.hpp"

namespace caper::study {

/// What a job gave to the card.
struct Traffic {
  std::size_t bytes_to_card = 0;
  std::size_t bytes_to_host = 0;
  std::size_t descriptors = 0;
  double card_seconds = 0;  ///< Modelled. Only a coherent card has any here.
};

/// To time the host, the card's part is left out, and its last answer stands.
enum class Parts : std::uint8_t { All, HostAlone };

struct Way {
  std::string name;
  std::function<Traffic(std::size_t job, Parts parts)> run;
};

Way coherent_way(Workload& workload);
/// The CPU alone, and each kind of DMA that suits the workload, which must have jobs drawn.
std::vector<Way> other_ways(Workload& workload);

}  // namespace caper::study
