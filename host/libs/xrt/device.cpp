#include "host/libs/xrt/device.hpp"

#include <experimental/xrt_system.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/any.hpp>
#include <cmath>

namespace caper::xrt_support {
namespace {

struct OpenDevice {
  std::mutex mutex;
  std::weak_ptr<xrt_core::device> device;
};

// Never destroyed, as a program's static objects may open the device.
OpenDevice& open_device() {
  static auto* const instance = new OpenDevice;
  return *instance;
}

const AxiDesign& design_of(const Card& card) {
  if (card.axi() != nullptr) return *card.axi();
  throw OpenError(card.name(), "an XRT program needs a design with AXI ports");
}

template <typename Any>
Any info_of(const xrt_core::device& device, xrt::info::device which) {
  switch (which) {
    case xrt::info::device::bdf:
      return std::string("0000:00:00.0");
    case xrt::info::device::interface_uuid:
      return xrt::uuid();
    case xrt::info::device::kdma:
      return std::uint32_t{0};
    case xrt::info::device::max_clock_frequency_mhz:
      return static_cast<unsigned long>(std::lround(device.narrowest_card().clock_mhz()));
    case xrt::info::device::name:
      return std::string("caper");
    case xrt::info::device::m2m:
    case xrt::info::device::nodma:
    case xrt::info::device::offline:
      return false;
    default:
      unsupported("xrt::device::get_info for a board's reports");
  }
}

}  // namespace

ComputeUnit::ComputeUnit(const Card& its_card)
    : card(its_card), design(design_of(card)), context(card.attach()) {}

const AxiDesign::Argument& ComputeUnit::argument(int index) const {
  if (design.arguments.empty()) {
    throw std::invalid_argument(
        fmt::format("caper: the offsets of {}'s arguments are not known: build it with a "
                    "kernel.xml or a TOML file that gives them",
                    design.kernel));
  }
  if (static_cast<std::size_t>(index) >= design.arguments.size()) {
    throw std::invalid_argument(fmt::format("caper: {} takes {} arguments, so none has index {}",
                                            design.kernel, design.arguments.size(), index));
  }
  return design.arguments[static_cast<std::size_t>(index)];
}

std::uint32_t ComputeUnit::read(std::uint32_t offset) {
  const std::uint32_t value = context.read(Register<std::uint32_t>{offset});
  context.check();
  return value;
}

void ComputeUnit::write(std::uint32_t offset, std::uint32_t value) {
  context.write(Register<std::uint32_t>{offset}, value);
}

void unsupported(const std::string& call) {
  throw std::runtime_error(fmt::format("caper: {} is not supported", call));
}

void note(const std::string& message) { fmt::print(stderr, "caper: {}\n", message); }

}  // namespace caper::xrt_support

using namespace caper::xrt_support;

xrt_core::device::device() {
  const unsigned count = caper::Card::chosen_count();
  for (unsigned index = 0; index < count; ++index) units_.emplace_back(caper::Card::chosen(index));
}

std::shared_ptr<xrt_core::device> xrt_core::device::open() {
  const std::lock_guard lock(open_device().mutex);
  std::shared_ptr<device> opened = open_device().device.lock();
  if (!opened) open_device().device = opened = std::make_shared<device>();
  return opened;
}

std::shared_ptr<xrt_core::device> xrt_core::device::from_handle(xclDeviceHandle handle) {
  const std::lock_guard lock(open_device().mutex);
  std::shared_ptr<device> opened = open_device().device.lock();
  if (opened && opened.get() == handle) return opened;
  throw std::invalid_argument("caper: this is not the handle of an open xrt::device");
}

xrt::uuid xrt_core::device::xclbin_uuid() {
  return xrt::uuid(std::string("ca9e0000-0000-4000-8000-000000000001"));
}

std::vector<UnitHandle> xrt_core::device::units() {
  std::vector<UnitHandle> handles;
  handles.reserve(units_.size());
  for (ComputeUnit& unit : units_) handles.emplace_back(shared_from_this(), &unit);
  return handles;
}

UnitHandle xrt_core::device::unit_named(const std::string& name) {
  const std::string kernel = name.substr(0, name.find(':'));
  const std::lock_guard lock(mutex_);
  auto unit = std::ranges::find_if(units_, [&](const ComputeUnit& each) {
    return each.design.kernel == kernel || each.alias == kernel;
  });
  if (unit == units_.end()) {
    unit = std::ranges::find(units_, "", &ComputeUnit::alias);
    if (unit == units_.end()) {
      throw std::runtime_error(
          fmt::format("caper: no design is left for the kernel {}: give `caper run` an --afu for "
                      "each kernel that the program uses",
                      kernel));
    }
    note(fmt::format("the program asks for the kernel {}, and gets {}", kernel,
                     unit->design.kernel));
  }
  if (unit->alias.empty()) unit->alias = kernel;
  return {shared_from_this(), &*unit};
}

const caper::Card& xrt_core::device::narrowest_card() const {
  const auto width = [](const ComputeUnit& unit) { return unit.card.address_bits(); };
  return std::ranges::min_element(units_, {}, width)->card;
}

namespace xrt {

device::device(unsigned int didx) {
  // A program may have a board's number built in, or count the boards until one fails to open.
  constexpr unsigned kIndexes = 16;
  if (didx >= kIndexes) throw std::runtime_error(fmt::format("caper: there is no device {}", didx));
  handle = xrt_core::device::open();
  if (didx != 0) note(fmt::format("the program asks for device {}, and gets device 0", didx));
}

device::device(const std::string& /*bdf*/) : handle(xrt_core::device::open()) {}

device::device(xclDeviceHandle dhdl) : handle(xrt_core::device::from_handle(dhdl)) {}

uuid device::load_xclbin(const axlf* /*xclbin*/) { return get_xclbin_uuid(); }

uuid device::load_xclbin(const std::string& /*xclbin_fnm*/) { return get_xclbin_uuid(); }

uuid device::load_xclbin(const xclbin& /*xclbin*/) { return get_xclbin_uuid(); }

uuid device::get_xclbin_uuid() const { return required(handle, "xrt::device").xclbin_uuid(); }

device::operator xclDeviceHandle() const { return handle.get(); }

void device::reset() { handle.reset(); }

boost::any device::get_info(info::device param) const {
  return info_of<boost::any>(required(handle, "xrt::device"), param);
}

boost::any device::get_info(info::device param, const detail::abi& /*abi*/) const {
  return get_info(param);
}

std::any device::get_info_std(info::device param, const detail::abi& /*abi*/) const {
  return info_of<std::any>(required(handle, "xrt::device"), param);
}

unsigned int system::enumerate_devices() { return 1; }

}  // namespace xrt
