#include <experimental/xrt_ip.h>

#include <atomic>

#include "host/libs/xrt/device.hpp"

using namespace caper::xrt_support;

namespace xrt {

class ip_impl {
 public:
  UnitHandle unit;
};

class ip::interrupt_impl {
 public:
  explicit interrupt_impl(UnitHandle unit) : unit_(std::move(unit)) {}

  void wait(caper::Limit limit) {
    if (!is_enabled) throw std::logic_error("caper: this xrt::ip::interrupt is disabled");
    unit_->context.wait_interrupt(limit);
    unit_->context.check();
  }

  std::atomic<bool> is_enabled{true};

 private:
  UnitHandle unit_;
};

ip::ip(const xrt::device& device, const uuid& /*xclbin_id*/, const std::string& name)
    : pimpl(std::make_shared<ip_impl>(
          ip_impl{required(device.get_handle(), "xrt::device").unit_named(name)})) {}

void ip::write_register(uint32_t offset, uint32_t data) {
  required(handle, "xrt::ip").unit->write(offset, data);
}

uint32_t ip::read_register(uint32_t offset) const {
  return required(handle, "xrt::ip").unit->read(offset);
}

ip::interrupt ip::create_interrupt_notify() {
  const UnitHandle& unit = required(handle, "xrt::ip").unit;
  if (unit->design.interrupts.empty())
    throw std::runtime_error("caper: " + unit->design.top + " has no interrupt");
  return interrupt(std::make_shared<interrupt_impl>(unit));
}

void ip::interrupt::enable() { required(handle, "xrt::ip::interrupt").is_enabled = true; }

void ip::interrupt::disable() { required(handle, "xrt::ip::interrupt").is_enabled = false; }

void ip::interrupt::wait() { required(handle, "xrt::ip::interrupt").wait({}); }

std::cv_status ip::interrupt::wait(const std::chrono::milliseconds& timeout) const {
  try {
    required(handle, "xrt::ip::interrupt").wait(timeout);
  } catch (const caper::TimeoutError&) {
    return std::cv_status::timeout;
  }
  return std::cv_status::no_timeout;
}

}  // namespace xrt
