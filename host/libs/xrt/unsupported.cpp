// The rest of what XRT's headers declare for kernels. With these defined, a program that also links
// Xilinx's library can't pass our objects to that.
#include <experimental/xrt_error.h>
#include <experimental/xrt_mailbox.h>
#include <experimental/xrt_profile.h>

#include "host/libs/xrt/device.hpp"

using caper::xrt_support::unsupported;

namespace xrt {

using Section = std::pair<const char*, size_t>;

Section device::get_xclbin_section(axlf_section_kind, const uuid&) const {
  unsupported("xrt::device::get_xclbin_section");
}
const axlf* xclbin::get_axlf() const { unsupported("xrt::xclbin::get_axlf"); }
Section xclbin::get_axlf_section(axlf_section_kind) const {
  unsupported("xrt::xclbin::get_axlf_section");
}

bo::bo(xclDeviceHandle, xclBufferExportHandle) { unsupported("importing an xrt::bo"); }
bo::bo(xclDeviceHandle, pid_type, xclBufferExportHandle) { unsupported("importing an xrt::bo"); }
bo::bo(xclDeviceHandle, xcl_buffer_handle) { unsupported("an xrt::bo from an xclBufferHandle"); }
bo::bo(xrtBufferHandle) { unsupported("an xrt::bo from an xrtBufferHandle"); }
xclBufferExportHandle bo::export_buffer() { unsupported("xrt::bo::export_buffer"); }

void run::stop() { unsupported("xrt::run::stop"); }
ert_cmd_state run::abort() { unsupported("xrt::run::abort"); }
void run::set_event(const std::shared_ptr<event_impl>&) const {
  unsupported("xrt::run::set_event");
}
ert_packet* run::get_ert_packet() const { unsupported("xrt::run::get_ert_packet"); }
void run::update_arg_at_index(int, const void*, size_t) { unsupported("xrt::run::update_arg"); }
void run::update_arg_at_index(int, const bo&) { unsupported("xrt::run::update_arg"); }

mailbox::mailbox(const run&) { unsupported("xrt::mailbox"); }
void mailbox::read() { unsupported("xrt::mailbox"); }
void mailbox::write() { unsupported("xrt::mailbox"); }
std::pair<const void*, size_t> mailbox::get_arg(int) const { unsupported("xrt::mailbox"); }
int mailbox::get_arg_index(const std::string&) const { unsupported("xrt::mailbox"); }
void mailbox::set_arg_at_index(int, const void*, size_t) { unsupported("xrt::mailbox"); }
void mailbox::set_arg_at_index(int, const bo&) { unsupported("xrt::mailbox"); }

error::error(const device&, xrtErrorClass) { unsupported("xrt::error"); }
error::error(xrtErrorCode, xrtErrorTime) { unsupported("xrt::error"); }
xrtErrorTime error::get_timestamp() const { unsupported("xrt::error"); }
xrtErrorCode error::get_error_code() const { unsupported("xrt::error"); }
std::string error::to_string() const { unsupported("xrt::error"); }

// These only mark or configure Xilinx's own profiler and runtime, so they do nothing.
profile::user_range::user_range() : id(0), active(false) {}
profile::user_range::user_range(const char*, const char*) : user_range() {}
profile::user_range::~user_range() { end(); }
void profile::user_range::start(const char*, const char*) {}
void profile::user_range::end() {}
profile::user_event::user_event() = default;
profile::user_event::~user_event() {}
void profile::user_event::mark(const char*) {}
void profile::user_event::mark_time_ns(const std::chrono::nanoseconds&, const char*) {}

// Its header can't be included, as it defines a function that the program has too.
namespace ini {
void set(const std::string&, const std::string&) {}
}  // namespace ini

}  // namespace xrt
