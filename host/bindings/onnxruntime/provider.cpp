// The library's entry points, its factory, and the provider that this makes for each session.
#include <memory>
#include <span>

#include "host/bindings/onnxruntime/claims.hpp"
#include "host/bindings/onnxruntime/kernel.hpp"
#include "host/bindings/onnxruntime/options.hpp"

namespace caper::onnxruntime {
namespace {

class Provider : public OrtEp {
 public:
  Provider(graph::Options options, const OrtLogger& logger)
      : OrtEp{}, options_(std::move(options)), logger_(logger) {
    // So that a wrong option is an error now, and not a reason to hand every node back.
    const graph::Session trial(graph::Graph(), options_);
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return as_status([&] { own<Provider>(self).claim(Ort::ConstGraph(graph), info); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
                 OrtNodeComputeInfo** kernels, OrtNode**) noexcept {
      return as_status([&] {
        const Provider& provider = own<Provider>(self);
        for (std::size_t i = 0; i < count; ++i) {
          kernels[i] =
              std::make_unique<Kernel>(Ort::ConstGraph(graphs[i]), Ort::ConstNode(fused[i]),
                                       provider.options_, provider.logger_)
                  .release();
        }
      });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, std::size_t count) noexcept {
      for (OrtNodeComputeInfo* each : std::span(kernels, count)) delete &own<Kernel>(each);
    };
  }

 private:
  void claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* info) const {
    // ONNX Runtime keeps the weights, for any run that is handed back to it.
    const OrtNodeFusionOptions fusion{kApiVersion, false};
    for (const std::vector<Ort::ConstNode>& group : claims_in(graph, logger_)) {
      const std::vector<const OrtNode*> nodes(group.begin(), group.end());
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(info, nodes.data(),
                                                                          nodes.size(), &fusion));
    }
  }

  graph::Options options_;
  const OrtLogger& logger_;
};

/// The card shares the CPU's memory, so to ONNX Runtime it is a way of using the CPU.
OrtStatus* find_device(OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                       std::size_t count, OrtEpDevice** found, std::size_t most,
                       std::size_t* found_count) noexcept {
  *found_count = 0;
  for (const OrtHardwareDevice* device : std::span(devices, most == 0 ? 0 : count)) {
    if (Ort::GetApi().HardwareDevice_Type(device) != OrtHardwareDeviceType_CPU) continue;
    *found_count = 1;
    return Ort::GetEpApi().CreateEpDevice(factory, device, nullptr, nullptr, found);
  }
  return nullptr;
}

OrtEpFactory make_factory() {
  OrtEpFactory factory{};
  factory.ort_version_supported = kApiVersion;
  factory.GetName = [](const OrtEpFactory*) noexcept { return kName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "Caper"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return CAPER_VERSION; };
  factory.GetSupportedDevices = find_device;
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, std::size_t,
                        const OrtSessionOptions* session, const OrtLogger* logger,
                        OrtEp** made) noexcept {
    return as_status(
        [&] { *made = std::make_unique<Provider>(options_from(*session), *logger).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete &own<Provider>(provider);
  };
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*,
                                  OrtDataTransferImpl** made) noexcept -> OrtStatus* {
    *made = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace caper::onnxruntime

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks for these names.
extern "C" OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                        std::size_t most, std::size_t* count) {
  using namespace caper::onnxruntime;
  const OrtApi* api = base->GetApi(kApiVersion);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "Caper needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(api);
  return as_status([&] {
    *count = std::min<std::size_t>(most, 1);
    if (most > 0) factories[0] = new OrtEpFactory(make_factory());
  });
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)

/// For caper.onnxruntime.totals().
extern "C" void caper_onnxruntime_totals(caper::onnxruntime::Totals* totals) {
  *totals = caper::onnxruntime::totals();
}
#pragma GCC visibility pop
