#include "host/bindings/python/native/view.hpp"

#include <dlpack/dlpack.h>
#include <fmt/core.h>

namespace caper::python {
namespace {

using graph::Type;

// From DLPack 1.0, which is later than Debian 12's header.
constexpr std::uint8_t kDlpackBool = 6;
struct VersionedTensor {
  static constexpr std::uint64_t kReadOnly = 1, kCopied = 2;

  std::uint32_t major, minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  DLTensor tensor;
};

std::optional<Type> type_with(unsigned code, std::int64_t bits) {
  struct Row {
    unsigned code;
    Type type;
  };
  constexpr Row kRows[] = {
      {kDLFloat, Type::Float32},   {kDLFloat, Type::Float16}, {kDLFloat, Type::Float64},
      {kDLBfloat, Type::BFloat16}, {kDLInt, Type::Int8},      {kDLInt, Type::Int16},
      {kDLInt, Type::Int32},       {kDLInt, Type::Int64},     {kDLUInt, Type::UInt8},
      {kDLUInt, Type::UInt16},     {kDLUInt, Type::UInt32},   {kDLUInt, Type::UInt64},
      {kDlpackBool, Type::Bool}};
  for (const Row& row : kRows) {
    if (row.code == code && std::cmp_equal(graph::size_of(row.type) * 8, bits)) return row.type;
  }
  return std::nullopt;
}

Type type_in(const Py_buffer& buffer) {
  std::string_view format = buffer.format;
  if (format.starts_with('>') || format.starts_with('!')) {
    throw std::invalid_argument("the array is big-endian: convert it to this machine's order");
  }
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  const auto among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format) != std::string_view::npos;
  };
  const unsigned code = among("efd")      ? unsigned{kDLFloat}
                        : among("bhilqn") ? unsigned{kDLInt}
                        : among("BHILQN") ? unsigned{kDLUInt}
                        : among("?")      ? unsigned{kDlpackBool}
                                          : unsigned{kDLOpaqueHandle};
  if (const auto type = type_with(code, buffer.itemsize * 8)) return *type;
  throw std::invalid_argument(fmt::format(
      "the array's elements (format '{}') are not real numbers or booleans", buffer.format));
}

View from_buffer(const py::object& memory) {
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(memory.ptr());
  if (buffer.suboffsets != nullptr) throw std::invalid_argument("the array has suboffsets");
  View view{.owner = memory,
            .data = buffer.buf,
            .type = type_in(buffer),
            .writable = buffer.readonly == 0};
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    if (buffer.shape[axis] > 1 && buffer.strides[axis] % buffer.itemsize != 0) {
      throw std::invalid_argument("the array's strides are not whole elements: pass a copy");
    }
    view.shape.push_back(buffer.shape[axis]);
    view.strides.push_back(buffer.strides[axis] / buffer.itemsize);
  }
  return view;
}

py::object capsule_of(const py::object& array) {
  // PyTorch would give the stored elements, whose signs are the other way.
  if (py::hasattr(array, "is_neg") && py::bool_(array.attr("is_neg")())) {
    throw std::invalid_argument("the tensor is a negated view: pass tensor.resolve_neg()");
  }
  const py::object give = array.attr("__dlpack__");
  try {
    return give(py::arg("max_version") = py::make_tuple(1, 0));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return give();
}

// The capsule is kept unconsumed, so its own destructor gives the tensor back.
View from_capsule(const py::object& capsule) {
  const DLTensor* found = nullptr;
  bool writable = true;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    found = static_cast<DLTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* versioned =
        static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if (versioned->major == 1) {
      found = &versioned->tensor;
      writable = (versioned->flags & (VersionedTensor::kReadOnly | VersionedTensor::kCopied)) == 0;
    }
  }
  if (found == nullptr) throw std::invalid_argument("__dlpack__ gave no tensor of DLPack 0 or 1");
  const DLDeviceType device = found->device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    throw std::invalid_argument("the tensor is not in the CPU's memory");
  }
  const std::optional<Type> type = type_with(found->dtype.code, found->dtype.bits);
  if (!type || found->dtype.lanes != 1) {
    throw std::invalid_argument(fmt::format("DLPack's type {} of {} bits is not supported",
                                            found->dtype.code, found->dtype.bits));
  }
  View view{.owner = capsule,
            .data = static_cast<std::byte*>(found->data) + found->byte_offset,
            .type = *type,
            .shape = std::vector(found->shape, found->shape + found->ndim),
            .writable = writable};
  view.strides.resize(view.shape.size());
  std::int64_t dense = 1;
  for (std::size_t axis = view.shape.size(); axis-- > 0; dense *= view.shape[axis]) {
    view.strides[axis] = found->strides != nullptr ? found->strides[axis] : dense;
  }
  // As of a tensor that has a shape but no storage.
  if (found->data == nullptr && dense != 0) throw std::invalid_argument("the tensor has no data");
  return view;
}

std::pair<std::intptr_t, std::intptr_t> byte_span_of(const View& view) {
  const auto size = static_cast<std::intptr_t>(graph::size_of(view.type));
  auto begin = reinterpret_cast<std::intptr_t>(view.data);
  std::intptr_t end = begin + size;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] == 0) return {};
    (view.strides[axis] < 0 ? begin : end) += (view.shape[axis] - 1) * view.strides[axis] * size;
  }
  return {begin, end};
}

}  // namespace

View View::of(const py::object& array) {
  try {
    if (PyObject_CheckBuffer(array.ptr()) != 0) {
      if (PyObject* memory = PyMemoryView_FromObject(array.ptr())) {
        return from_buffer(py::reinterpret_steal<py::object>(memory));
      }
      // A buffer can't describe bfloat16.
      PyErr_Clear();
    }
    if (py::hasattr(array, "__dlpack__")) return from_capsule(capsule_of(array));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw std::invalid_argument("the array can't be shared: " +
                                std::string(py::str(error.value())));
  }
  throw std::invalid_argument(fmt::format(
      "a {} is not an array: it has no buffer and no __dlpack__", Py_TYPE(array.ptr())->tp_name));
}

tensor::DataType View::tensor_type() const {
  using tensor::DataType;
  constexpr std::pair<Type, DataType> kPairs[] = {
      {Type::Float32, DataType::Float32},   {Type::Float16, DataType::Float16},
      {Type::BFloat16, DataType::BFloat16}, {Type::Int8, DataType::Int8},
      {Type::Int32, DataType::Int32},       {Type::Int64, DataType::Int64},
      {Type::Bool, DataType::Bool},         {Type::UInt8, DataType::UInt8}};
  for (const auto& [ours, theirs] : kPairs) {
    if (ours == type) return theirs;
  }
  throw std::invalid_argument(
      fmt::format("the accelerator has no {}, only float32, float16, bfloat16, int8, uint8, int32, "
                  "int64 and bool",
                  graph::name_of(type)));
}

tensor::Tensor View::tensor() const {
  const tensor::Tensor plain =
      writable ? tensor::Tensor(data, tensor_type(), shape, strides)
               : tensor::Tensor(static_cast<const void*>(data), tensor_type(), shape, strides);
  return scale ? plain.quantised(*scale, zero_point) : plain;
}

bool View::is_aligned() const {
  return reinterpret_cast<std::uintptr_t>(data) % graph::size_of(type) == 0;
}

bool View::may_overlap(const View& other) const {
  const auto [begin, end] = byte_span_of(*this);
  const auto [other_begin, other_end] = byte_span_of(other);
  return begin < other_end && other_begin < end;
}

void bind_view(py::module_& module) {
  py::class_<View>(module, "View")
      .def(py::init(&View::of))
      .def("quantise",
           [](View& view, float scale, int zero_point) {
             view.scale = scale;
             view.zero_point = zero_point;
           })
      .def_property_readonly("shape",
                             [](const View& view) {
                               return py::tuple(py::cast(std::vector<std::int64_t>(view.shape)));
                             })
      .def_property_readonly("type", [](const View& view) { return graph::name_of(view.type); });
}

}  // namespace caper::python
