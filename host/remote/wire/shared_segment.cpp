#include "host/remote/wire/shared_segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <boost/interprocess/mapped_region.hpp>

#include "host/base/shared_memory.hpp"

namespace caper::remote {
namespace {

namespace ipc = boost::interprocess;

struct Mappable {
  int file;

  [[nodiscard]] ipc::mapping_handle_t get_mapping_handle() const {
    return ipc::ipcdetail::mapping_handle_from_file_handle(file);
  }
};

std::shared_ptr<Segment> as_segment(SharedMemory memory) {
  if (memory.bytes().size() != sizeof(Segment))
    throw SystemError(ENOMEM, "can't map shared memory: its size is wrong");
  const auto held = std::make_shared<SharedMemory>(std::move(memory));
  return {held, reinterpret_cast<Segment*>(held->bytes().data())};
}

UniqueFd make_segment_file() {
  UniqueFd file(::memfd_create("caper-segment", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ::fchmod(file.get(), 0600) != 0 || ::ftruncate(file.get(), sizeof(Segment)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw SystemError(errno, "can't make shared memory: " + errno_text(errno));
  }
  return file;
}

}  // namespace

NewSegment::NewSegment() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(Segment)) {
    SharedMemory memory = SharedMemory::create(sizeof(Segment));
    id = memory.id();
    mapped = as_segment(std::move(memory));
  } else {
    file = make_segment_file();
    mapped = map_segment(file.get());
  }
}

std::shared_ptr<Segment> map_segment(int file, int id) {
  if (id >= 0) return as_segment(SharedMemory::map(id));
  try {
    const auto region = std::make_shared<ipc::mapped_region>(Mappable{file}, ipc::read_write);
    if (region->get_size() != sizeof(Segment))
      throw ipc::interprocess_exception("its size is wrong");
    return {region, static_cast<Segment*>(region->get_address())};
  } catch (const ipc::interprocess_exception& error) {
    throw SystemError(ENOMEM, std::string("can't map shared memory: ") + error.what());
  }
}

}  // namespace caper::remote
