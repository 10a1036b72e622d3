// IEEE arithmetic, rounded to nearest even and with denormals. Every NaN that it makes is QuietNan.
package tensor_arithmetic_pkg;

  typedef logic [31:0] float_t;

  localparam float_t QuietNan = 32'h7FC0_0000;
  localparam float_t Infinity = 32'h7F80_0000;
  localparam float_t One = 32'h3F80_0000;
  // The one value whose addition changes nothing.
  localparam float_t MinusZero = 32'h8000_0000;

  function automatic logic is_nan(float_t x);
    return (x & ~MinusZero) > Infinity;
  endfunction

  // A finite float is its significand times 2 to its exponent.
  function automatic logic [63:0] significand_of(logic [30:0] x);
    return 64'({x[30:23] != '0, x[22:0]});
  endfunction

  function automatic int exponent_of(logic [7:0] field);
    return (field == '0 ? 1 : int'(field)) - 150;
  endfunction

  function automatic int highest_bit(logic [63:0] value);
    int place = 0;
    for (int step = 32; step > 0; step /= 2) if (value >> (place + step) != '0) place += step;
    return place;
  endfunction

  // For a value below 2^63.
  function automatic logic [63:0] shift_and_round(logic [63:0] value, int places);
    if (places <= 0) return value << -places;
    if (places > 63) return '0;
    return (value + (64'd1 << (places - 1)) - 64'd1 + (value >> places & 64'd1)) >> places;
  endfunction

  // What is lost sets the lowest bit.
  function automatic logic [63:0] shift_and_jam(logic [63:0] value, int places);
    if (places > 63) return 64'(value != '0);
    return value >> places | 64'((value & ~('1 << places)) != '0);
  endfunction

  // magnitude * 2^exponent, without a sign, in the format that has this fraction and bias.
  function automatic logic [30:0] pack(logic [63:0] magnitude, int exponent, int fraction,
      int bias);
    int leading = highest_bit(magnitude) + exponent;
    if (magnitude == '0) return '0;
    if (leading > bias) return 31'((2 * bias + 1) << fraction);
    if (leading < 1 - bias) leading = 1 - bias;
    // A carry out of the significand moves into the exponent, as far as infinity.
    return 31'((leading + bias - 1) << fraction) +
        31'(shift_and_round(magnitude, leading - fraction - exponent));
  endfunction

  // a * b + c with one rounding.
  function automatic float_t fused(float_t a, float_t b, float_t c);
    /* verilator no_inline_task */
    logic negative;
    logic [63:0] product, addend;
    int product_exponent, addend_exponent, exponent;
    negative = a[31] ^ b[31];
    // Both begin at bit 61, so whatever a shift loses lies far below the place of rounding.
    product = significand_of(a[30:0]) * significand_of(b[30:0]) << 14;
    addend = significand_of(c[30:0]) << 38;
    if (a[30:23] == '1 || b[30:23] == '1) begin
      if (is_nan(a) || is_nan(b) || is_nan(c) || product == '0 || c == {!negative, Infinity[30:0]})
        return QuietNan;
      return {negative, Infinity[30:0]};
    end
    if (c[30:23] == '1) return is_nan(c) ? QuietNan : c;
    if (product == '0) return addend == '0 ? {negative && c[31], 31'd0} : c;

    product_exponent = exponent_of(a[30:23]) + exponent_of(b[30:23]) - 14;
    addend_exponent = exponent_of(c[30:23]) - 38;
    exponent = product_exponent > addend_exponent ? product_exponent : addend_exponent;
    product = shift_and_jam(product, exponent - product_exponent);
    addend = shift_and_jam(addend, exponent - addend_exponent);
    if (negative == c[31]) begin
      product += addend;
    end else if (product > addend) begin
      product -= addend;
    end else begin
      negative = c[31] && addend != product;
      product  = addend - product;
    end
    return {negative, pack(product, exponent, 23, 127)};
  endfunction

  function automatic float_t from_integer(int value);
    return {value < 0, pack(value < 0 ? -64'(value) : 64'(value), 0, 23, 127)};
  endfunction

  function automatic float_t from_half(logic [15:0] half);
    if (half[14:10] == '1) return half[9:0] != '0 ? QuietNan : {half[15], Infinity[30:0]};
    if (half[14:10] == '0) return {half[15], pack(64'(half[9:0]), -24, 23, 127)};
    return {half[15], 8'(half[14:10]) + 8'd112, half[9:0], 13'd0};
  endfunction

  function automatic logic [15:0] to_half(float_t x);
    if (is_nan(x)) return 16'h7E00;
    return {x[31], 15'(pack(significand_of(x[30:0]), exponent_of(x[30:23]), 10, 15))};
  endfunction

  function automatic logic [15:0] to_bfloat(float_t x);
    return is_nan(x) ? QuietNan[31:16] : 16'((x + 32'h7FFF + 32'(x[16])) >> 16);
  endfunction

  // The int8 that stands for x. NaN gives the zero point.
  function automatic byte quantise(float_t x, float_t reciprocal, byte zero_point);
    float_t scaled = fused(x, reciprocal, MinusZero);
    int steps = 512;
    if (is_nan(scaled)) return zero_point;
    if (scaled[30:23] < 8'd136) begin
      steps = int'(shift_and_round(significand_of(scaled[30:0]), -exponent_of(scaled[30:23])));
    end
    steps = (scaled[31] ? -steps : steps) + int'(zero_point);
    return byte'(steps > 127 ? 127 : steps < -128 ? -128 : steps);
  endfunction

endpackage
