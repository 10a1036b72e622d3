#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "host/api/cards.hpp"
#include "host/api/libcxl/handles.hpp"

namespace caper::cxl {
namespace {

namespace fs = std::filesystem;

using runtime::View;

std::string device_name(unsigned card, View view) {
  return fmt::format("afu{}.0{}", card, *runtime::kViewNames.at(static_cast<std::size_t>(view)));
}

cxl_afu_h* add_open_handle(unsigned card, std::shared_ptr<Device> device, int fd) {
  auto afu = std::make_shared<Afu>();
  afu->card = card;
  afu->name = device_name(card, device->context.slot().view);
  afu->fd = fd;
  afu->device = std::move(device);
  return add_handle(std::move(afu));
}

cxl_afu_h* open_card(unsigned card, View view) {
  const auto device = std::make_shared<Device>(api::card(card), view);
  return add_open_handle(card, device,
                         device->adopt(device->context.events().duplicate_descriptor()));
}

cxl_afu_h* open_device_file(unsigned card, View view) {
  const psl::Descriptor descriptor = api::card(card).descriptor();
  const bool has_other_mode_only = view == View::Dedicated
                                       ? !descriptor.dedicated() && descriptor.directed()
                                       : descriptor.dedicated() && !descriptor.directed();
  try {
    return open_card(card, view);
  } catch (const SystemError& error) {
    // Linux makes the devices of the AFU's mode only.
    throw SystemError(has_other_mode_only ? ENOENT : error.code(), error.what());
  }
}

// By hand, because the device that a link names doesn't exist.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code not_a_link;
  for (int links = 0; links < kMaxLinks; ++links) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return fs::absolute(path).lexically_normal();
    path = path.parent_path() / target;
  }
  throw SystemError(ELOOP);
}

cxl_afu_h* open_path(const char* path) {
  const unsigned cards = api::card_count();
  require(*path != '\0', ENOENT);
  const fs::path wanted = follow_links(path);
  for (unsigned card = 0; card < cards; ++card) {
    for (const View view : {View::Dedicated, View::Master, View::Slave}) {
      if (wanted == fs::path(CXL_DEV_DIR) / device_name(card, view))
        return open_device_file(card, view);
    }
  }
  std::error_code ignored;
  throw SystemError(
      fs::exists(wanted, ignored) ? ENODEV : ENOENT,
      fmt::format("the program opens {}, but the {} {}/{} (with m or s for d in directed mode)",
                  path, cards == 1 ? "only device is" : "devices are /dev/cxl/afu0.0d to",
                  CXL_DEV_DIR, device_name(cards - 1, View::Dedicated)));
}

}  // namespace
}  // namespace caper::cxl

using caper::SystemError;
using namespace caper::cxl;

cxl_afu_h* cxl_afu_open_dev(char* path) {
  return boundary([&] { return open_path(&required(path)); });
}

cxl_afu_h* cxl_afu_open_h(cxl_afu_h* afu, cxl_views view) {
  return boundary([&] {
    const unsigned card = find(afu)->card;
    if (view == CXL_VIEW_DEDICATED) return open_card(card, View::Dedicated);
    require(view == CXL_VIEW_MASTER || view == CXL_VIEW_SLAVE, ENODEV);
    return open_card(card, view == CXL_VIEW_MASTER ? View::Master : View::Slave);
  });
}

cxl_afu_h* cxl_afu_fd_to_h(int fd) {
  return boundary([&] {
    require(::fcntl(fd, F_GETFD) != -1, EBADF);
    const std::shared_ptr<Afu> owner = find_by_descriptor(fd);
    require(owner != nullptr, ENODEV);
    return add_open_handle(owner->card, owner->device, owner->opened().adopt(fd));
  });
}

int cxl_afu_opened(cxl_afu_h* afu) {
  return boundary([&] { return find(afu)->device ? 1 : 0; });
}

int cxl_afu_fd(cxl_afu_h* afu) {
  return boundary([&] {
    const std::shared_ptr<Afu> found = find(afu);
    found->opened().context.events().note_descriptor_use();
    return found->fd;
  });
}

int cxl_afu_get_process_element(cxl_afu_h* afu) {
  return boundary([&] { return int{find(afu)->opened().context.slot().handle}; });
}

int cxl_afu_sysfs_pci(cxl_afu_h* afu, char** pathp) {
  return boundary([&] {
    find(afu);
    required(pathp) = nullptr;
    throw SystemError(ENOTSUP,
                      "cxl_afu_sysfs_pci can't be served: a simulated card has no sysfs path");
  });
}
