// What happens to one element on its way into the array, and on its way out.
package tensor_element_pkg;
  import tensor_arithmetic_pkg::*;

  // As DataType in caper/tensor/types.hpp.
  typedef enum logic [2:0] {
    Float32,
    Float16,
    BFloat16,
    Int8,
    Int32,
    Int64,
    Bool,
    Pointer
  } type_e;

  typedef struct packed {
    type_e  kind;
    byte    zero_point;
    float_t reciprocal;
  } format_t;

  // A bfloat16, or an int8 less its zero point.
  typedef logic [15:0] operand_t;

  // The base-2 logarithm of an element's bytes.
  function automatic logic [1:0] width_of(type_e kind);
    case (kind)
      Int8, Bool: return 2'd0;
      Float16, BFloat16: return 2'd1;
      Float32, Int32: return 2'd2;
      default: return 2'd3;
    endcase
  endfunction

  function automatic float_t widened(logic [31:0] raw, type_e kind);
    /* verilator no_inline_task */
    return kind == Float16 ? from_half(raw[15:0]) : kind == BFloat16 ? {raw[15:0], 16'd0} : raw;
  endfunction

  function automatic operand_t operand_of(logic [31:0] raw, format_t format, logic as_integer);
    /* verilator no_inline_task */
    byte quantised = raw[7:0];
    float_t value = widened(raw, format.kind);
    if (!as_integer) return to_bfloat(value);
    if (format.kind != Int8) quantised = quantise(value, format.reciprocal, format.zero_point);
    return 16'(quantised) - 16'(format.zero_point);
  endfunction

  // One lane of the vector stage. Without a bias, `bias` is a float32 MinusZero.
  function automatic logic [31:0] result_of(logic [31:0] sum, logic is_integer, logic [31:0] bias,
                                           type_e bias_kind, float_t scale, logic relu,
                                           float_t clip, format_t out);
    /* verilator no_inline_task */
    logic [31:0] value = bias_kind == Int32 ? sum + bias : sum;
    if (out.kind == Int32) return relu && value[31] ? '0 : value;
    if (is_integer) value = from_integer(value);
    value = fused(value, scale, bias_kind == Int32 ? MinusZero : widened(bias, bias_kind));
    if (relu && !is_nan(value)) value = value[31] ? '0 : value > clip ? clip : value;
    case (out.kind)
      Float16: return 32'(to_half(value));
      BFloat16: return 32'(to_bfloat(value));
      Int8: return {24'd0, quantise(value, out.reciprocal, out.zero_point)};
      default: return value;
    endcase
  endfunction

endpackage
