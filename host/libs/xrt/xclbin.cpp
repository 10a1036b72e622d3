// Whatever it is made from, an xclbin describes the device's designs, and one bank of memory.
#include <experimental/xrt_xclbin.h>
#include <fmt/format.h>

#include "host/libs/xrt/device.hpp"

using namespace caper::xrt_support;

namespace xrt {

class xclbin_impl {
 public:
  std::shared_ptr<xrt_core::device> device = xrt_core::device::open();
};

class xclbin::mem_impl {
 public:
  unsigned address_bits;
};

class xclbin::arg_impl {
 public:
  UnitHandle unit;
  std::size_t index;
};

class xclbin::ip_impl {
 public:
  UnitHandle unit;
};

class xclbin::kernel_impl {
 public:
  UnitHandle unit;
};

namespace {

using ArgumentKind = caper::AxiDesign::Argument::Kind;

template <typename Part, typename Impl>
Part make_part(Impl impl) {
  return Part(std::make_shared<Impl>(std::move(impl)));
}

template <typename Part, typename Impl>
std::vector<Part> for_each_unit(const xclbin& whole) {
  std::vector<Part> parts;
  for (const UnitHandle& unit : required(whole.get_handle(), "xrt::xclbin").device->units()) {
    parts.push_back(make_part<Part>(Impl{unit}));
  }
  return parts;
}

template <typename Part>
const UnitHandle& unit_of(const Part& part) {
  return required(part.get_handle(), "part of an xrt::xclbin").unit;
}

const caper::AxiDesign::Argument& argument_of(const xclbin::arg& part) {
  return unit_of(part)->design.arguments.at(part.get_handle()->index);
}

xclbin::mem bank_of(const caper::Card& card) {
  return make_part<xclbin::mem>(xclbin::mem_impl{card.address_bits()});
}

}  // namespace

xclbin::xclbin(const std::string& /*filename*/) : pimpl(std::make_shared<xclbin_impl>()) {}

xclbin::xclbin(const std::vector<char>& /*data*/) : pimpl(std::make_shared<xclbin_impl>()) {}

xclbin::xclbin(const axlf* /*top*/) : pimpl(std::make_shared<xclbin_impl>()) {}

std::vector<xclbin::kernel> xclbin::get_kernels() const {
  return for_each_unit<kernel, kernel_impl>(*this);
}

std::vector<xclbin::ip> xclbin::get_ips() const { return for_each_unit<ip, ip_impl>(*this); }

xclbin::kernel xclbin::get_kernel(const std::string& name) const {
  return make_part<kernel>(kernel_impl{required(handle, "xrt::xclbin").device->unit_named(name)});
}

xclbin::ip xclbin::get_ip(const std::string& name) const { return get_kernel(name).get_cu(name); }

std::vector<xclbin::mem> xclbin::get_mems() const {
  return {bank_of(required(handle, "xrt::xclbin").device->narrowest_card())};
}

std::string xclbin::get_xsa_name() const { return "caper"; }

std::string xclbin::get_fpga_device_name() const { return "caper"; }

uuid xclbin::get_uuid() const { return xrt_core::device::xclbin_uuid(); }

xclbin::target_type xclbin::get_target_type() const { return target_type::hw; }

std::string xclbin::kernel::get_name() const { return unit_of(*this)->name(); }

std::vector<xclbin::ip> xclbin::kernel::get_cus() const { return {get_cu("")}; }

std::vector<xclbin::ip> xclbin::kernel::get_cus(const std::string& /*name*/) const {
  return get_cus();
}

xclbin::ip xclbin::kernel::get_cu(const std::string& /*name*/) const {
  return make_part<ip>(ip_impl{unit_of(*this)});
}

size_t xclbin::kernel::get_num_args() const { return get_cu("").get_num_args(); }

std::vector<xclbin::arg> xclbin::kernel::get_args() const { return get_cu("").get_args(); }

xclbin::arg xclbin::kernel::get_arg(int32_t index) const { return get_cu("").get_arg(index); }

std::string xclbin::ip::get_name() const {
  return fmt::format("{0}:{0}_1", unit_of(*this)->name());
}

xclbin::ip::control_type xclbin::ip::get_control_type() const {
  const caper::AxiDesign::Control control = unit_of(*this)->design.control;
  if (control == caper::AxiDesign::Control::None) return control_type::none;
  return control == caper::AxiDesign::Control::Chain ? control_type::chain : control_type::hs;
}

size_t xclbin::ip::get_num_args() const { return unit_of(*this)->design.arguments.size(); }

std::vector<xclbin::arg> xclbin::ip::get_args() const {
  // Programs index this without a check, so an empty list would be a crash.
  std::vector<arg> all{get_arg(0)};
  while (all.size() < get_num_args()) all.push_back(get_arg(static_cast<int32_t>(all.size())));
  return all;
}

xclbin::arg xclbin::ip::get_arg(int32_t index) const {
  static_cast<void>(unit_of(*this)->argument(index));
  return make_part<arg>(arg_impl{unit_of(*this), static_cast<std::size_t>(index)});
}

uint64_t xclbin::ip::get_base_address() const { return 0; }

size_t xclbin::ip::get_size() const {
  constexpr unsigned kMmioBits = 26;
  for (const caper::AxiDesign::Port& port : unit_of(*this)->design.ports) {
    if (port.kind == caper::AxiDesign::Port::Kind::Registers)
      return std::size_t{1} << std::min(port.address_bits, kMmioBits);
  }
  return 0;
}

std::string xclbin::arg::get_name() const { return argument_of(*this).name; }

std::vector<xclbin::mem> xclbin::arg::get_mems() const {
  if (argument_of(*this).kind != ArgumentKind::Pointer) return {};
  return {bank_of(unit_of(*this)->card)};
}

std::string xclbin::arg::get_port() const { return argument_of(*this).port; }

uint64_t xclbin::arg::get_size() const { return argument_of(*this).bytes; }

uint64_t xclbin::arg::get_offset() const { return argument_of(*this).offset; }

std::string xclbin::arg::get_host_type() const {
  const caper::AxiDesign::Argument& argument = argument_of(*this);
  if (argument.kind == ArgumentKind::Pointer) return "void*";
  return argument.kind == ArgumentKind::Stream ? "stream"
                                               : fmt::format("ap_uint<{}>", 8 * argument.bytes);
}

size_t xclbin::arg::get_index() const { return required(handle, "xrt::xclbin::arg").index; }

std::string xclbin::mem::get_tag() const { return "HOST[0]"; }

uint64_t xclbin::mem::get_base_address() const { return 0; }

uint64_t xclbin::mem::get_size_kb() const {
  constexpr unsigned kPointerBits = 47;
  const unsigned bits = required(handle, "xrt::xclbin::mem").address_bits;
  return (std::uint64_t{1} << std::min(bits, kPointerBits)) / 1024;
}

bool xclbin::mem::get_used() const { return true; }

xclbin::mem::memory_type xclbin::mem::get_type() const { return memory_type::host; }

int32_t xclbin::mem::get_index() const { return 0; }

}  // namespace xrt
