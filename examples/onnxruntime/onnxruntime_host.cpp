// Runs a model of one float32 input through ONNX Runtime, with Caper as its execution provider. The
// input is all ones, and each size that the model leaves open is 1. Nothing of Caper is linked.
//
// It loads ONNX Runtime by its path, so that the library in a Python wheel will do. A program that
// links ONNX Runtime needs neither ORT_API_MANUAL_INIT nor load_runtime().
#define ORT_API_MANUAL_INIT
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <iostream>

namespace {

void load_runtime(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  void* entry = library == nullptr ? nullptr : dlsym(library, "OrtGetApiBase");
  if (entry == nullptr) throw std::runtime_error(std::string(path) + " is not ONNX Runtime");
  const OrtApi* api = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)()->GetApi(ORT_API_VERSION);
  if (api == nullptr) throw std::runtime_error(std::string(path) + " is older than its headers");
  Ort::InitApi(api);
}

void run(const char* provider, const char* model) {
  Ort::Env environment;
  environment.RegisterExecutionProviderLibrary("CaperExecutionProvider", provider);
  std::vector<Ort::ConstEpDevice> devices;
  for (const Ort::ConstEpDevice& device : environment.GetEpDevices()) {
    if (device.EpName() == std::string("CaperExecutionProvider")) devices.push_back(device);
  }
  Ort::SessionOptions options;
  const std::unordered_map<std::string, std::string> card{{"profile", "capi2"}};
  options.AppendExecutionProvider_V2(environment, devices, card);
  Ort::Session session(environment, model, options);

  std::vector<std::int64_t> shape =
      session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  std::replace(shape.begin(), shape.end(), -1, 1);
  Ort::Value input = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(),
                                                     shape.data(), shape.size());
  std::fill_n(input.GetTensorMutableData<float>(),
              input.GetTensorTypeAndShapeInfo().GetElementCount(), 1.F);
  const std::string names[] = {session.GetInputNames().at(0), session.GetOutputNames().at(0)};
  const char* in = names[0].c_str();
  const char* out = names[1].c_str();
  const std::vector<Ort::Value> outputs = session.Run(Ort::RunOptions(), &in, &input, 1, &out, 1);
  const std::size_t count = outputs[0].GetTensorTypeAndShapeInfo().GetElementCount();
  for (std::size_t i = 0; i < std::min<std::size_t>(count, 8); ++i) {
    std::cout << outputs[0].GetTensorData<float>()[i] << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: onnxruntime_host libonnxruntime.so libcaper-onnxruntime.so MODEL\n";
    return 2;
  }
  load_runtime(argv[1]);
  run(argv[2], argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
