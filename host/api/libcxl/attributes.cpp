// What Linux shows in sysfs.
#include "host/api/libcxl/handles.hpp"

namespace caper::cxl {
namespace {

using runtime::Card;

template <typename Value, typename Read>
int get(cxl_afu_h* afu, Value* valp, Read read) {
  return boundary([&] {
    Card& card = find(afu)->its_card();
    Value& value = required(valp);
    value = static_cast<Value>(read(card));
  });
}

template <typename Handle, typename Value>
int get_constant(Handle* handle, Value* valp, Value value) {
  return boundary([&] {
    find(handle);
    required(valp) = value;
  });
}

template <typename Field>
int get_from_record(cxl_afu_h* afu, long index, long* valp,
                    Field psl::ConfigurationRecord::* field) {
  return get(afu, valp, [&](Card& card) {
    const auto record = card.record(static_cast<std::uint64_t>(index));
    if (!record) throw SystemError(ENODEV);
    return (*record).*field;
  });
}

long modes(Card& card) {
  const psl::Descriptor descriptor = card.descriptor();
  return (descriptor.dedicated() ? CXL_MODE_DEDICATED : 0) |
         (descriptor.directed() ? CXL_MODE_DIRECTED : 0);
}

bool is_open_as(cxl_afu_h* afu, runtime::View view) {
  const std::shared_ptr<Afu> found = find(afu);
  return found->device && found->device->context.slot().view == view;
}

int get_for_master(cxl_afu_h* afu, long* valp, std::uint32_t runtime::Window::* field) {
  return get(afu, valp, [&](Card& card) {
    require(is_open_as(afu, runtime::View::Master), ENODEV);
    return runtime::window_of(card.descriptor(), 0).*field;
  });
}

}  // namespace
}  // namespace caper::cxl

using namespace caper::cxl;
using caper::psl::ConfigurationRecord;
using caper::runtime::Mode;
using caper::runtime::View;
using caper::runtime::Window;

int cxl_get_api_version(cxl_afu_h* afu, long* valp) {
  return get_constant(afu, valp, long{CXL_KERNEL_API_VERSION});
}

int cxl_get_api_version_compatible(cxl_afu_h* afu, long* valp) {
  return cxl_get_api_version(afu, valp);
}

int cxl_get_cr_class(cxl_afu_h* afu, long cr_num, long* valp) {
  return get_from_record(afu, cr_num, valp, &ConfigurationRecord::class_code);
}

int cxl_get_cr_device(cxl_afu_h* afu, long cr_num, long* valp) {
  return get_from_record(afu, cr_num, valp, &ConfigurationRecord::device);
}

int cxl_get_cr_vendor(cxl_afu_h* afu, long cr_num, long* valp) {
  return get_from_record(afu, cr_num, valp, &ConfigurationRecord::vendor);
}

int cxl_get_irqs_min(cxl_afu_h* afu, long* valp) {
  return get(afu, valp, [](Card& card) { return card.descriptor().interrupts; });
}

int cxl_get_irqs_max(cxl_afu_h* afu, long* valp) {
  return get(afu, valp, [](Card& card) { return card.settings().max_interrupts.load(); });
}

int cxl_set_irqs_max(cxl_afu_h* afu, long value) {
  return boundary([&] {
    Card& card = find(afu)->its_card();
    require(value >= card.descriptor().interrupts && value <= caper::psl::kMaxInterrupts, EINVAL);
    card.settings().max_interrupts = value;
  });
}

int cxl_get_mmio_size(cxl_afu_h* afu, long* valp) {
  return get(afu, valp, [afu](Card& card) {
    const std::uint64_t window = caper::runtime::window_of(card.descriptor(), 0).bytes;
    const bool whole = is_open_as(afu, View::Master) || is_open_as(afu, View::Dedicated);
    return whole || window == 0 ? caper::psl::kMmioBytes : window;
  });
}

int cxl_get_mode(cxl_afu_h* afu, long* valp) {
  return get(afu, valp, [](Card& card) {
    const Mode mode = card.mode();
    return mode == Mode::None ? 0
                              : (mode == Mode::Directed ? CXL_MODE_DIRECTED : CXL_MODE_DEDICATED);
  });
}

int cxl_get_modes_supported(cxl_afu_h* afu, long* valp) { return get(afu, valp, modes); }

int cxl_set_mode(cxl_afu_h* afu, long value) {
  return boundary([&] {
    Card& card = find(afu)->its_card();
    require(value == CXL_MODE_DEDICATED || value == CXL_MODE_DIRECTED, EINVAL);
    card.set_mode(value == CXL_MODE_DIRECTED ? Mode::Directed : Mode::Dedicated);
  });
}

int cxl_get_prefault_mode(cxl_afu_h* afu, cxl_prefault_mode* valp) {
  return get(afu, valp,
             [](Card& card) { return static_cast<int>(card.settings().prefault.load()); });
}

int cxl_set_prefault_mode(cxl_afu_h* afu, cxl_prefault_mode value) {
  return boundary([&] {
    Card& card = find(afu)->its_card();
    require(static_cast<unsigned>(value) <= CXL_PREFAULT_MODE_ALL, EINVAL);
    card.settings().prefault = static_cast<caper::psl::Prefault>(value);
  });
}

int cxl_get_pp_mmio_len(cxl_afu_h* afu, long* valp) {
  return get_for_master(afu, valp, &Window::bytes);
}

int cxl_get_pp_mmio_off(cxl_afu_h* afu, long* valp) {
  return get_for_master(afu, valp, &Window::offset);
}

int cxl_get_base_image(cxl_adapter_h* adapter, long* valp) {
  return get_constant(adapter, valp, 0L);
}

int cxl_get_caia_version(cxl_adapter_h* adapter, long* majorp, long* minorp) {
  return get_constant(adapter, majorp, 1L) == 0 ? get_constant(adapter, minorp, 0L) : -1;
}

int cxl_get_image_loaded(cxl_adapter_h* adapter, cxl_image* valp) {
  return get_constant(adapter, valp, CXL_IMAGE_USER);
}

int cxl_get_psl_revision(cxl_adapter_h* adapter, long* valp) {
  return get_constant(adapter, valp, 0L);
}

int cxl_get_psl_timebase_synced(cxl_adapter_h* adapter, long* valp) {
  // The card's timebase counts modelled time, and the host's is the wall clock.
  return get_constant(adapter, valp, 0L);
}

int cxl_get_tunneled_ops_supported(cxl_adapter_h* adapter, long* valp) {
  return get_constant(adapter, valp, 0L);
}
