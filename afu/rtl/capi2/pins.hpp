// Where a design keeps the pins that CAPI 2.0 adds or widens, so that the bridge is no template.
#pragma once

#include <array>
#include <cstdint>

namespace caper::rtl::capi2 {

/// A bus of 1,024 bits is 32 words, the least significant first.
struct BufferPins {
  const std::uint32_t* brdata;
  const std::uint16_t* brpar;
  const std::uint8_t* paren;
  std::uint8_t* bwvalid;
  std::uint8_t* bwtag;
  std::uint8_t* bwtagpar;
  std::uint32_t* bwdata;
  std::uint16_t* bwpar;
  std::uint16_t* rditag;
  std::uint8_t* rditagpar;
};

/// All null for a port that the design lacks.
struct DmaPins {
  const std::uint8_t* dvalid;
  const std::uint16_t* req_utag;
  const std::uint16_t* req_itag;
  const std::uint8_t* dtype;
  const std::uint16_t* dsize;
  const std::uint32_t* ddata;
  const std::uint8_t* datomic_op;
  const std::uint8_t* datomic_le;
  std::uint8_t* sent_utag_valid;
  std::uint16_t* sent_utag;
  std::uint8_t* sent_utag_sts;
  std::uint8_t* cpl_valid;
  std::uint16_t* cpl_utag;
  std::uint8_t* cpl_type;
  std::uint16_t* cpl_size;
  std::uint8_t* cpl_laddr;  ///< Its low byte, as it has 7 bits or 10.
  std::uint16_t* cpl_byte_count;
  std::uint32_t* cpl_data;
};

inline constexpr unsigned kDmaPorts = 2;

struct WidePins {
  BufferPins buffers;
  std::array<DmaPins, kDmaPorts> dma;
};

}  // namespace caper::rtl::capi2
