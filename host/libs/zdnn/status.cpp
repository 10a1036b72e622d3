#include "host/libs/zdnn/status.hpp"

#include <cstdlib>

namespace caper::zdnn {

zdnn_status status_of_exception(const char* function) {
  const auto print = [&](zdnn_status status, const char* cause) {
    std::fprintf(stderr, "%s: %s (status 0x%08x)\n", function, cause, status);
    return status;
  };
  try {
    throw;
  } catch (const Refusal& refusal) {
    const char* wanted = std::getenv("ZDNN_STATUS_DIAG");
    if (wanted == nullptr || std::strtoul(wanted, nullptr, 0) != refusal.status)
      return refusal.status;
    return print(refusal.status, refusal.what());
  } catch (const std::bad_alloc&) {
    return ZDNN_ALLOCATION_FAILURE;
  } catch (const std::exception& error) {
    return print(ZDNN_UNSUPPORTED_AIU_EXCEPTION, error.what());
  }
}

}  // namespace caper::zdnn

const char* zdnn_get_status_message(zdnn_status status) {
#define CAPER_MESSAGE(name, text) \
  case name:                      \
    return #name ": " text
  switch (status) {
    CAPER_MESSAGE(ZDNN_OK, "the call succeeded");
    CAPER_MESSAGE(ZDNN_ELEMENT_RANGE_VIOLATION,
                  "an element is not a number, or is too large for DLFLOAT16");
    CAPER_MESSAGE(ZDNN_INVALID_SHAPE, "a tensor has the wrong shape");
    CAPER_MESSAGE(ZDNN_INVALID_LAYOUT, "a tensor has the wrong layout");
    CAPER_MESSAGE(ZDNN_INVALID_TYPE, "a tensor has the wrong type");
    CAPER_MESSAGE(ZDNN_INVALID_FORMAT, "a tensor has the wrong format");
    CAPER_MESSAGE(ZDNN_INVALID_DIRECTION, "the direction is not FWD, BWD or BIDIR");
    CAPER_MESSAGE(ZDNN_INVALID_CONCAT_INFO, "the concatenation's flags are unknown");
    CAPER_MESSAGE(ZDNN_INVALID_STRIDE_PADDING, "strides of 0 need VALID_PADDING");
    CAPER_MESSAGE(ZDNN_INVALID_STRIDES, "only one of the strides is 0");
    CAPER_MESSAGE(ZDNN_MISALIGNED_PARMBLOCK, "the parameter block is not aligned to 8 bytes");
    CAPER_MESSAGE(ZDNN_INVALID_CLIPPING_VALUE, "a clipping value is out of range");
    CAPER_MESSAGE(ZDNN_INVALID_ADJUSTMENT_FACTOR, "the slope is not from 0 to 1");
    CAPER_MESSAGE(ZDNN_INVALID_EPSILON, "epsilon is out of range");
    CAPER_MESSAGE(ZDNN_INVALID_TRANSFORM_TYPE, "the kind of quantisation is unknown");
    CAPER_MESSAGE(ZDNN_INVALID_BETA, "beta is out of range");
    CAPER_MESSAGE(ZDNN_INVALID_GAMMA, "gamma is out of range");
    CAPER_MESSAGE(ZDNN_INVALID_BESSEL_CORRECTION,
                  "the correction is unknown, or the sample has one element");
    CAPER_MESSAGE(ZDNN_INVALID_SCALE, "a scale is out of range");
    CAPER_MESSAGE(ZDNN_INVALID_OFFSET, "an offset is out of range");
    CAPER_MESSAGE(ZDNN_UNSUPPORTED_PARMBLOCK,
                  "the accelerator lacks this format of parameter block");
    CAPER_MESSAGE(ZDNN_UNAVAILABLE_FUNCTION, "the accelerator lacks this operation");
    CAPER_MESSAGE(ZDNN_UNSUPPORTED_FORMAT, "the accelerator lacks this format");
    CAPER_MESSAGE(ZDNN_UNSUPPORTED_TYPE, "the accelerator lacks this type");
    CAPER_MESSAGE(ZDNN_EXCEEDS_MDIS, "a dimension is 0, or too large for the accelerator");
    CAPER_MESSAGE(ZDNN_EXCEEDS_MTS, "a tensor is too large for the accelerator");
    CAPER_MESSAGE(ZDNN_MISALIGNED_TENSOR, "a tensor's buffer is not aligned to 4 KiB");
    CAPER_MESSAGE(ZDNN_MISALIGNED_SAVEAREA, "the save area is not aligned to 4 KiB");
    CAPER_MESSAGE(ZDNN_ALLOCATION_FAILURE, "there is not enough memory");
    CAPER_MESSAGE(ZDNN_INVALID_BUFFER, "a buffer is null, too small, or not aligned to 4 KiB");
    CAPER_MESSAGE(ZDNN_CONVERT_FAILURE, "an element does not fit the type that it is converted to");
    CAPER_MESSAGE(ZDNN_INVALID_STATE, "a tensor is already transformed, or is not yet");
    CAPER_MESSAGE(ZDNN_UNSUPPORTED_AIU_EXCEPTION, "the accelerator failed");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F000, "the operation's own error 0");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F001, "the operation's own error 1");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F002, "the operation's own error 2");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F003, "the operation's own error 3");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F004, "the operation's own error 4");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F005, "the operation's own error 5");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F006, "the operation's own error 6");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F007, "the operation's own error 7");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F008, "the operation's own error 8");
    CAPER_MESSAGE(ZDNN_FUNC_RC_F009, "the operation's own error 9");
  }
#undef CAPER_MESSAGE
  return "(Status string is not defined.)";
}
