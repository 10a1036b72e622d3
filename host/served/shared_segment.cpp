#include "served/shared_segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <boost/interprocess/mapped_region.hpp>

#include "runtime/error.hpp"

namespace caper::served {
namespace {

namespace ipc = boost::interprocess;

struct Mappable {
  int file;

  [[nodiscard]] ipc::mapping_handle_t get_mapping_handle() const {
    return ipc::ipcdetail::mapping_handle_from_file_handle(file);
  }
};

}  // namespace

runtime::UniqueFd make_segment_file() {
  runtime::UniqueFd file(::memfd_create("caper-segment", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ::fchmod(file.get(), 0600) != 0 || ::ftruncate(file.get(), sizeof(Segment)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw runtime::Error(errno, "can't make shared memory: " + runtime::errno_text(errno));
  }
  return file;
}

std::shared_ptr<Segment> map_segment(int file) {
  try {
    const auto region = std::make_shared<ipc::mapped_region>(Mappable{file}, ipc::read_write);
    if (region->get_size() != sizeof(Segment))
      throw ipc::interprocess_exception("its size is wrong");
    return {region, static_cast<Segment*>(region->get_address())};
  } catch (const ipc::interprocess_exception& error) {
    throw runtime::Error(ENOMEM, std::string("can't map shared memory: ") + error.what());
  }
}

}  // namespace caper::served
