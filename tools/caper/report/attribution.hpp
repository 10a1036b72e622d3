// Puts a card's cycles down to their causes. docs/report.md gives the method.
#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>

#include "psl/parameters.hpp"

namespace caper::tool {

enum class Limit : std::uint8_t {
  Latency,
  Credits,
  Translation,
  Link,
  Snoops,
  Compute,
  SameLine,
  Buffers,
  Start
};
inline constexpr std::size_t kLimitCount = static_cast<std::size_t>(Limit::Start) + 1;

/// A number for each limit.
struct ByLimit : std::array<double, kLimitCount> {
  double& operator[](Limit limit) { return at(static_cast<std::size_t>(limit)); }
  double operator[](Limit limit) const { return at(static_cast<std::size_t>(limit)); }
};

/// A card's counts, and what follows from them. Times are in cycles.
struct Attribution {
  /// For a card with cycles and responses of its own. `array_cycles` is what the AFU is known to
  /// have computed for, whether or not commands were in flight meanwhile.
  Attribution(const nlohmann::json& card, const psl::Parameters& profile, double array_cycles);

  [[nodiscard]] double count(const char* path) const;

  const nlohmann::json& counts;
  psl::Parameters parameters;
  double cycles;
  double busy;       ///< With a command in flight.
  double idle;       ///< With none, the host's own writes aside.
  double latency;    ///< Summed over commands.
  double in_flight;  ///< The mean, while busy.
  double starved;    ///< The share of the busy time without a credit.
  double delivery_cycles = 0;
  double fetch_cycles = 0;
  ByLimit waits{};    ///< The parts of `latency`.
  ByLimit demands{};  ///< For how long each part that does one thing at a time was in use.
  ByLimit shares{};   ///< Of `cycles`, from 0 to 1.

 private:
  void find_demands(double array_cycles);
  void find_waits();
  void find_shares();
};

}  // namespace caper::tool
