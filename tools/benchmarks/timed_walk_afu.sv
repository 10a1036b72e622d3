// walk-rtl with what most real designs have: a count of its cycles, and a time-out for commands.
module timed_walk_afu (
    `include "caper_psl_ports.svh"
);
  logic [63:0] cycles, error;
  logic [19:0] patience;
  logic [7:0] in_flight;
  logic is_done, has_timed_out;

  walk_afu walk (
      .ah_jdone (is_done),
      .ah_jerror(error),
      .*
  );

  assign ah_jdone  = is_done || has_timed_out;
  assign ah_jerror = has_timed_out ? cycles : error;

  always_ff @(posedge ha_pclock) begin
    cycles <= ha_jval ? '0 : cycles + 1;
    in_flight <= ha_jval ? '0 : in_flight + 8'(ah_cvalid) - 8'(ha_rvalid);
    patience <= in_flight == 0 || ha_rvalid ? '1 : patience - 1;
    has_timed_out <= ah_jrunning && patience == 1;
  end
endmodule
