// The rules of the PSL / AFU interface that an AFU can break. docs/reference/psl-interface.md lists
// them.
#pragma once

#include "psl_model/interface/protocol.hpp"

namespace caper::psl {

struct Rule {
  const char* name;
  const char* broken;
  Response response = Response::Failed;  ///< For a rule that a command breaks.
};

namespace rules {

inline constexpr Rule kTagParity{"tag-parity", "ah_ctagpar is wrong"};
inline constexpr Rule kOpcodeParity{"opcode-parity", "ah_compar is wrong"};
inline constexpr Rule kAddressParity{"address-parity", "ah_ceapar is wrong"};
inline constexpr Rule kStopped{"command-while-stopped",
                               "a command before Start, or while ah_jrunning is low"};
inline constexpr Rule kCredit{"no-credit", "a command without a credit"};
inline constexpr Rule kOpcode{"bad-opcode", "ah_com is not a CAPI 1.0 command"};
inline constexpr Rule kContext{"bad-context", "ah_cch names no attached context",
                               Response::Context};
inline constexpr Rule kDedicatedContext{"bad-context", "ah_cch is not 0, in dedicated mode"};
inline constexpr Rule kInterrupt{
    "bad-interrupt",
    "the interrupt number is 0 or more than the program was given (num_ints_per_process in the "
    "descriptor, or cxl_work_set_num_irqs)"};
inline constexpr Rule kSize{"bad-size", "ah_csize is not a power of two from 1 to 128"};
inline constexpr Rule kAlignment{"misaligned", "ah_cea is not a multiple of ah_csize"};
inline constexpr Rule kOrdering{"bad-ordering", "ah_cabt is a reserved value"};
inline constexpr Rule kReadLatency{"bad-read-latency", "ah_brlat is neither 1 nor 3"};
inline constexpr Rule kLatencyChanged{"read-latency-changed",
                                      "ah_brlat has changed during the job"};
inline constexpr Rule kDataParity{"data-parity", "ah_brpar is wrong", Response::Derror};

inline constexpr Rule kMmioParity{"mmio-parity", "ah_mmdatapar is wrong"};
inline constexpr Rule kStrayAck{"stray-acknowledge", "ah_mmack without an MMIO access"};
inline constexpr Rule kStrayJobAck{"stray-job-acknowledge", "ah_jcack without an LLCMD"};
inline constexpr Rule kDoneWhileRunning{"done-while-running", "ah_jdone while ah_jrunning is high"};
inline constexpr Rule kStrayRunning{"running-without-start", "ah_jrunning rose without a Start"};

// These halt the simulation, as there is no answer to give.
inline constexpr Rule kTagReused{"tag-reused",
                                 "ah_ctag is already in use by an unanswered command"};
inline constexpr Rule kNoAck{"no-acknowledge", "the AFU never acknowledged an access"};
inline constexpr Rule kNoReset{"no-reset", "the AFU never finished its reset"};
inline constexpr Rule kNoStart{"no-start", "the AFU never started"};
inline constexpr Rule kNoJobAck{"no-job-acknowledge", "the AFU never acknowledged an LLCMD"};

// IBM's manual has these, but its simulator lets them pass and existing AFUs break them. So only
// chaos enforces them.
inline constexpr Rule kLineSize{"not-a-line",
                                "this command takes a whole line, so ah_csize is 128"};
inline constexpr Rule kMmioHalves{"mmio-halves",
                                  "a 32-bit word is not on both halves of ah_mmdata"};
inline constexpr Rule kDataChanged{"write-data-changed",
                                   "ah_brdata changed between the command and its response"};
inline constexpr Rule kElement{"element-while-dedicated", "dedicated mode has no read_pe"};
inline constexpr Rule kRestartNotAwaited{
    "restart-not-awaited", "a command to the page that failed, before its restart has had DONE"};
inline constexpr Rule kRestartAddress{
    "restart-address",
    "commands are FLUSHED for ever: after PAGED in Page mode, the restart's ah_cea has to lie in "
    "the page that failed"};
inline constexpr Rule kFaultRetried{
    "fault-retried",
    "a command gets FAULT for ever: send it again in Strict mode, which is sure to get through"};
inline constexpr Rule kCommandWhileLocked{
    "command-while-locked",
    "a command to another line while a lock is held, or before the response that releases it",
    Response::Nlock};
inline constexpr Rule kInterruptRepeated{
    "interrupt-repeated", "an interrupt is raised again before its last request has been serviced"};
inline constexpr Rule kNoDone{"no-done", "ah_jrunning fell, and no ah_jdone ended the job"};
inline constexpr Rule kStrayDone{
    "stray-done", "ah_jdone is high for more than the one cycle that ends a Reset or a job"};
inline constexpr Rule kResetError{
    "error-at-reset",
    "ah_jerror is not 0 with the ah_jdone that ends a Reset, which a card takes for an error"};
inline constexpr Rule kYield{"yield", "ah_jyield is reserved, and has not stayed 0"};
inline constexpr Rule kTimebaseHeld{"timebase-held", "ah_tbreq is high for more than one cycle"};
inline constexpr Rule kMmioWhileStopped{
    "mmio-while-stopped",
    "the program reaches for a register after the AFU has ended its job, which a card refuses"};
inline constexpr Rule kNoRegisters{
    "no-registers", "the program reaches for a register that a card would not have mapped"};
inline constexpr Rule kDescriptor{"bad-descriptor", "the AFU's descriptor is wrong"};

}  // namespace rules
}  // namespace caper::psl
