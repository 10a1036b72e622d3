// A handle is a number that is never used twice, not an address, so a freed one is recognised.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "host/api/libcxl/boundary.hpp"
#include "host/runtime/context.hpp"

namespace caper::cxl {

struct Adapter {
  unsigned card = 0;
  std::string name;
};

/// An open device, which more than one handle may share.
class Device {
 public:
  Device(runtime::Card& card, runtime::View view) : context(card, view) {}

  /// Keeps `fd` open for as long as the device, and returns it. It may be one already adopted.
  int adopt(int fd);

  runtime::Context context;
  std::atomic<pid_t> attaching_thread{0};

 private:
  std::map<int, UniqueFd> descriptors_;
};

struct Afu {
  enum class Mapping : std::uint8_t { None, AsNumbers, ByteReversed };

  unsigned card = 0;
  std::string name;
  std::shared_ptr<Device> device;  ///< Null for a handle from enumeration.
  int fd = -1;
  std::atomic<Mapping> mapping{Mapping::None};

  /// Throws `code` unless open, and EIO in a forked child or once the card's server has gone.
  Device& opened(int code = EINVAL) const;
  [[nodiscard]] runtime::Card& its_card() const;
};

cxl_adapter_h* add_handle(std::shared_ptr<Adapter> adapter);
cxl_afu_h* add_handle(std::shared_ptr<Afu> afu);

/// These throw EINVAL for a null or freed handle.
std::shared_ptr<Adapter> find(cxl_adapter_h* handle);
std::shared_ptr<Afu> find(cxl_afu_h* handle);

/// An open handle whose descriptor `fd` is or duplicates, or null.
std::shared_ptr<Afu> find_by_descriptor(int fd);

}  // namespace caper::cxl
