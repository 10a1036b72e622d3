// The one XRT device of a process. Each AFU that the program has been given is a kernel on it.
#pragma once

#include <xrt/xrt_device.h>

#include <caper/caper.hpp>
#include <deque>
#include <mutex>

#include "host/libs/xrt/task_queue.hpp"

namespace caper::xrt_support {

/// One design, attached for as long as the device is open.
struct ComputeUnit {
  explicit ComputeUnit(const Card& its_card);

  /// The program's name for the kernel if it has used one, or else the design's.
  [[nodiscard]] const std::string& name() const { return alias.empty() ? design.kernel : alias; }
  /// Throws std::invalid_argument, which says why there is none.
  [[nodiscard]] const AxiDesign::Argument& argument(int index) const;
  /// Throws after a fault or a violation, which the program would otherwise poll past.
  std::uint32_t read(std::uint32_t offset);
  void write(std::uint32_t offset, std::uint32_t value);

  Card card;
  const AxiDesign& design;
  Context context;
  /// What the program calls the kernel, once it has asked for it.
  std::string alias;
};

/// Holds the device open.
using UnitHandle = std::shared_ptr<ComputeUnit>;

[[noreturn]] void unsupported(const std::string& call);
void note(const std::string& message);

template <typename Impl>
Impl& required(const std::shared_ptr<Impl>& handle, const char* kind) {
  if (!handle) throw std::invalid_argument(std::string("caper: this ") + kind + " is empty");
  return *handle;
}

}  // namespace caper::xrt_support

class xrt_core::device : public std::enable_shared_from_this<device> {
 public:
  using UnitHandle = caper::xrt_support::UnitHandle;

  device();
  static std::shared_ptr<device> open();
  /// Throws unless it is the handle of the open device.
  static std::shared_ptr<device> from_handle(xclDeviceHandle handle);
  /// That of every xclbin.
  static xrt::uuid xclbin_uuid();

  std::vector<UnitHandle> units();
  /// For "KERNEL", "KERNEL:CU" or "KERNEL:{CU,...}". A name that no design has is given to the
  /// first design that has not been asked for.
  UnitHandle unit_named(const std::string& name);
  /// Memory that it reaches, all of them reach.
  [[nodiscard]] const caper::Card& narrowest_card() const;

  caper::xrt_support::TaskQueue callbacks;

 private:
  std::mutex mutex_;
  std::deque<caper::xrt_support::ComputeUnit> units_;
};
