#include <fmt/format.h>
#include <xrt/xrt_kernel.h>

#include <cstring>

#include "host/libs/xrt/buffer.hpp"
#include "host/libs/xrt/device.hpp"

using namespace caper::xrt_support;

namespace xrt {

class kernel_impl {
 public:
  std::shared_ptr<xrt_core::device> device;
  UnitHandle unit;
};

class run_impl : public std::enable_shared_from_this<run_impl> {
 public:
  using Callback = std::function<void(ert_cmd_state)>;

  explicit run_impl(kernel_impl its_kernel)
      : kernel(std::move(its_kernel)), values_(kernel.unit->design.arguments.size()) {}

  void set(int index, caper::KernelValue value) {
    const std::lock_guard lock(mutex_);
    values_.at(static_cast<std::size_t>(index)) = std::move(value);
  }

  void add_callback(Callback callback) {
    const std::lock_guard lock(mutex_);
    callbacks_.push_back(std::move(callback));
  }

  void start(unsigned times) {
    const std::lock_guard lock(mutex_);
    if (last_ && !last_->ready())
      throw std::logic_error("caper: this xrt::run is started again before it has finished");
    const std::vector<caper::KernelValue> values = all_values();
    for (unsigned time = 0; time < times; ++time) last_ = kernel.unit->context.start_with(values);
    if (callbacks_.empty()) return;
    kernel.device->callbacks.add([self = shared_from_this(), run = last_, callbacks = callbacks_] {
      ert_cmd_state state = ERT_CMD_STATE_COMPLETED;
      try {
        if (run) run->wait();
      } catch (const caper::Error&) {
        state = ERT_CMD_STATE_ERROR;
      }
      for (const Callback& callback : callbacks) callback(state);
    });
  }

  /// A failure is thrown, as few programs look at the state.
  ert_cmd_state wait(caper::Limit limit, ert_cmd_state unfinished) {
    std::unique_lock lock(mutex_);
    const std::optional<caper::KernelRun> run = last_;
    lock.unlock();
    if (!run) return ERT_CMD_STATE_NEW;
    try {
      run->wait(limit);
    } catch (const caper::TimeoutError&) {
      return unfinished;
    }
    return ERT_CMD_STATE_COMPLETED;
  }

  const kernel_impl kernel;

 private:
  [[nodiscard]] std::vector<caper::KernelValue> all_values() const {
    const caper::AxiDesign& design = kernel.unit->design;
    std::vector<caper::KernelValue> values;
    for (std::size_t index = 0; index < values_.size(); ++index) {
      if (design.arguments[index].kind == caper::AxiDesign::Argument::Kind::Stream) continue;
      const std::optional<caper::KernelValue>& value = values_[index];
      if (!value) {
        throw std::invalid_argument(
            fmt::format("caper: {} takes {} arguments, and {} (index {}) has not been set",
                        design.kernel, values_.size(), design.arguments[index].name, index));
      }
      values.push_back(*value);
    }
    return values;
  }

  std::mutex mutex_;
  std::vector<std::optional<caper::KernelValue>> values_;
  std::vector<Callback> callbacks_;
  std::optional<caper::KernelRun> last_;
};

namespace {

/// XRT gives a value's size but not its type. One of another size can only be meant as an integer.
caper::KernelValue scalar_for(const caper::AxiDesign::Argument& argument, const void* value,
                              std::size_t size) {
  const std::span bytes(static_cast<const std::byte*>(value), size);
  if (size == argument.bytes || size == 0 || size > 8) return caper::KernelValue::bytes(bytes);
  std::int64_t number = 0;
  std::memcpy(&number, value, size);
  const bool has_top_bit = (bytes.back() & std::byte{0x80}) != std::byte{0};
  if (has_top_bit && size < 8 && size > argument.bytes) number -= std::int64_t{1} << 8 * size;
  if (has_top_bit && size < argument.bytes && argument.bytes > 4) {
    throw std::invalid_argument(
        fmt::format("caper: argument {} has {} bytes, but its value has {}, and may be negative",
                    argument.name, argument.bytes, size));
  }
  return number;
}

}  // namespace

kernel::kernel(const xrt::device& device, const uuid& xclbin_id, const std::string& name,
               cu_access_mode mode)
    : kernel(static_cast<xclDeviceHandle>(device), xclbin_id, name, mode) {}

kernel::kernel(xclDeviceHandle dhdl, const uuid& /*xclbin_id*/, const std::string& name,
               cu_access_mode /*mode*/) {
  const std::shared_ptr<xrt_core::device> device = xrt_core::device::from_handle(dhdl);
  handle = std::make_shared<kernel_impl>(kernel_impl{device, device->unit_named(name)});
}

int kernel::group_id(int argno) const {
  static_cast<void>(required(handle, "xrt::kernel").unit->argument(argno));
  return 0;
}

uint32_t kernel::offset(int argno) const {
  return required(handle, "xrt::kernel").unit->argument(argno).offset;
}

void kernel::write_register(uint32_t offset, uint32_t data) {
  required(handle, "xrt::kernel").unit->write(offset, data);
}

uint32_t kernel::read_register(uint32_t offset) const {
  return required(handle, "xrt::kernel").unit->read(offset);
}

run::run(const kernel& krnl)
    : handle(std::make_shared<run_impl>(required(krnl.get_handle(), "xrt::kernel"))) {}

void run::start() { required(handle, "xrt::run").start(1); }

void run::start(const autostart& iterations) {
  constexpr unsigned kMostIterations = 65536;
  if (iterations.iterations == 0 || iterations.iterations > kMostIterations)
    unsupported("xrt::autostart without end, or for more than 65,536 iterations,");
  required(handle, "xrt::run").start(iterations.iterations);
}

ert_cmd_state run::wait(const std::chrono::milliseconds& timeout) const {
  return required(handle, "xrt::run")
      .wait(timeout.count() == 0 ? caper::Limit() : timeout, ERT_CMD_STATE_TIMEOUT);
}

ert_cmd_state run::state() const {
  return required(handle, "xrt::run").wait(std::chrono::seconds(0), ERT_CMD_STATE_RUNNING);
}

void run::add_callback(ert_cmd_state state,
                       std::function<void(const void*, ert_cmd_state, void*)> callback,
                       void* data) {
  if (state != ERT_CMD_STATE_COMPLETED)
    unsupported("xrt::run::add_callback for another state than ERT_CMD_STATE_COMPLETED");
  required(handle, "xrt::run")
      .add_callback([key = handle.get(), call = std::move(callback), data](ert_cmd_state reached) {
        call(key, reached, data);
      });
}

int run::get_arg_index(const std::string& argnm) const {
  const caper::AxiDesign& design = required(handle, "xrt::run").kernel.unit->design;
  return static_cast<int>(&design.argument(argnm) - design.arguments.data());
}

void run::set_arg_at_index(int index, const void* value, size_t bytes) {
  run_impl& self = required(handle, "xrt::run");
  self.set(index, scalar_for(self.kernel.unit->argument(index), value, bytes));
}

void run::set_arg_at_index(int index, const bo& buffer) {
  run_impl& self = required(handle, "xrt::run");
  static_cast<void>(self.kernel.unit->argument(index));
  const bo_impl& memory = required(buffer.get_handle(), "xrt::bo");
  self.set(index, caper::KernelValue::memory(memory.device.data(), memory.device.size(),
                                             memory.allocation));
}

}  // namespace xrt
