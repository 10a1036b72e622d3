// The rules of AXI that a design can break. docs/reference/axi-bridge.md lists them.
#pragma once

namespace caper::rtl::axi {

struct Rule {
  const char* name;
  const char* broken;  ///< It follows the signal's name.
  /// Most interconnects let it pass and existing designs break it, so only chaos enforces it.
  bool needs_chaos = false;
};

namespace rules {

inline constexpr Rule kValidDropped{"valid-dropped", "fell before its handshake"};
inline constexpr Rule kUnstable{"unstable", "changed while VALID was waiting for READY"};
inline constexpr Rule kWaitsForReady{"valid-waits-for-ready", "must not wait for a READY"};
inline constexpr Rule kValidInReset{"valid-in-reset", "is high during reset", true};

inline constexpr Rule kBoundary{"crosses-4k", "begins a burst that crosses a 4 KiB boundary"};
inline constexpr Rule kSize{"size-too-wide", "is wider than the data bus"};
inline constexpr Rule kBurstType{"bad-burst-type", "has the reserved value 3"};
inline constexpr Rule kWrapLength{"wrap-length",
                                  "gives a WRAP burst other than 2, 4, 8 or 16 beats"};
inline constexpr Rule kWrapAlignment{"wrap-alignment",
                                     "is not a multiple of the beat's size, in a WRAP burst"};
inline constexpr Rule kFixedLength{"fixed-length", "gives a FIXED burst more than 16 beats"};
inline constexpr Rule kCache{"bad-cache", "asks to allocate without being modifiable", true};
inline constexpr Rule kExclusive{
    "bad-exclusive",
    "is set, but the burst is not an aligned power of two of at most 128 bytes and 16 beats"};

inline constexpr Rule kLastEarly{"last-early", "is high before the burst's last beat"};
inline constexpr Rule kLastMissing{"last-missing", "is low on the burst's last beat"};
inline constexpr Rule kStrobes{"bad-strobes", "is set for a byte lane outside the beat"};
inline constexpr Rule kWriteId{"write-id", "is not the AWID of the burst that is next in order"};

inline constexpr Rule kStrayResponse{"stray-response",
                                     "is high with no accepted request to answer"};
inline constexpr Rule kResponseWithRequest{
    "response-with-request", "rose in the very cycle of its request's handshake", true};
inline constexpr Rule kResponseId{"response-id", "is not the ID of the request"};
inline constexpr Rule kStrayExclusive{"stray-exokay", "is EXOKAY, for an ordinary access"};

inline constexpr Rule kStreamOverrun{
    "stream-overrun", "is high while the stream has no buffer to fill, and no TREADY to say so"};

}  // namespace rules
}  // namespace caper::rtl::axi
