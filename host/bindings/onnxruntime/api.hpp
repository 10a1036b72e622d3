// ONNX Runtime's interface, through which no exception may pass.
#pragma once

#include <onnxruntime_cxx_api.h>

namespace caper::onnxruntime {

inline constexpr const char* kName = "CaperExecutionProvider";
/// The oldest version that has all that the provider calls, whatever the headers' version is.
inline constexpr std::uint32_t kApiVersion = 24;

template <typename Work>
OrtStatus* as_status(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const std::invalid_argument& error) {
    return Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

/// The object of which ONNX Runtime holds the C structure.
template <typename Own, typename Base>
Own& own(Base* base) {
  return *static_cast<Own*>(base);  // NOLINT(*-static-cast-downcast)
}

inline void log(const OrtLogger& logger, OrtLoggingLevel level, const std::string& message) {
  const Ort::Status ignored(
      Ort::GetApi().Logger_LogMessage(&logger, level, message.c_str(), "caper", 0, kName));
}

}  // namespace caper::onnxruntime
