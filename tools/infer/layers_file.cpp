// The fields written here never change; see docs/guides/tuning.md.
#include "tools/infer/layers_file.hpp"

#include <nlohmann/json.hpp>

#include "host/base/refusal.hpp"
#include "host/base/shared_memory.hpp"
#include "tools/infer/table.hpp"

namespace caper::infer {

void write_layers(const Settings& settings, const graph::Report& report,
                  tensor::Precision precision) {
  using Json = nlohmann::ordered_json;
  Json layers = Json::array();
  double peak = 0;
  for (const graph::Layer& layer : report.layers) {
    const double array_cycles = layer.utilisation * static_cast<double>(layer.cycles);
    if (array_cycles > 0) {
      peak = std::max(peak, static_cast<double>(layer.multiply_adds) / array_cycles);
    }
    layers.push_back({{"name", layer.name},
                      {"operation", layer.operation},
                      {"place", layer.place},
                      {"why_host", layer.place == "host" ? Json(layer.why_host) : Json()},
                      {"cycles", layer.cycles},
                      {"bytes", layer.bytes},
                      {"multiply_adds", layer.multiply_adds},
                      {"utilisation", array_cycles > 0 ? layer.utilisation : 0},
                      {"host_seconds", layer.host_seconds}});
  }
  // The division's last digits are noise.
  const Json rounded = peak > 0 ? Json(std::round(peak * 1e6) / 1e6) : Json();
  const Json model{{"file", settings.model.string()},         {"precision", name_of(precision)},
                   {"peak_multiply_adds_per_cycle", rounded}, {"host_layers", report.host_layers},
                   {"host_seconds", report.host_seconds},     {"layers", std::move(layers)}};
  const std::string text = model.dump(-1, ' ', false, Json::error_handler_t::replace);
  const auto memory = SharedMemory::map(std::stoi(settings.layers));
  if (text.size() >= memory.bytes().size())
    refuse("the model has too many layers for the statistics");
  text.copy(reinterpret_cast<char*>(memory.bytes().data()), text.size());
}

}  // namespace caper::infer
