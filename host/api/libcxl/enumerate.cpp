#include "host/api/cards.hpp"
#include "host/api/libcxl/handles.hpp"

namespace caper::cxl {
namespace {

void point_at(Adapter& adapter, unsigned card) {
  adapter.card = card;
  adapter.name = "card" + std::to_string(card);
}

void point_at(Afu& afu, unsigned card) {
  require(afu.device == nullptr, EINVAL);
  afu.card = card;
  afu.name = "afu" + std::to_string(card) + ".0";
}

/// Steps a handle through the cards from `first` up to `end`.
template <typename Object, typename Handle>
Handle* step(Handle* handle, unsigned first, unsigned end, void (*free_handle)(Handle*)) {
  const auto object = handle != nullptr ? find(handle) : std::make_shared<Object>();
  const unsigned next = handle != nullptr ? object->card + 1 : first;
  if (next >= end) {
    free_handle(handle);
    errno = 0;
    return nullptr;
  }
  point_at(*object, next);
  return handle != nullptr ? handle : add_handle(object);
}

}  // namespace
}  // namespace caper::cxl

using namespace caper::cxl;
using caper::api::card_count;

cxl_adapter_h* cxl_adapter_next(cxl_adapter_h* adapter) {
  return boundary([&] { return step<Adapter>(adapter, 0, card_count(), cxl_adapter_free); });
}

cxl_afu_h* cxl_afu_next(cxl_afu_h* afu) {
  return boundary([&] { return step<Afu>(afu, 0, card_count(), cxl_afu_free); });
}

cxl_afu_h* cxl_adapter_afu_next(cxl_adapter_h* adapter, cxl_afu_h* afu) {
  if (adapter == nullptr) return cxl_afu_next(afu);
  return boundary([&] {
    const unsigned card = find(adapter)->card;
    return step<Afu>(afu, card, card + 1, cxl_afu_free);
  });
}

char* cxl_adapter_dev_name(cxl_adapter_h* adapter) {
  return boundary([&] { return find(adapter)->name.data(); });
}

char* cxl_afu_dev_name(cxl_afu_h* afu) {
  return boundary([&] { return find(afu)->name.data(); });
}
