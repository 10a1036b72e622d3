// Turns CAPI's pins into the structs of caper_psl_pkg: registers every input and generates parity.
// drain_data_i is due two cycles after drain_o.
module caper_psl_pins
  import caper_psl_pkg::*;
(
    input  command_t            command_i,
    output logic          [7:0] room_o,
    output response_t           response_o,
    output buffer_t             fill_o,
    output half_line_t          fill_data_o,
    output buffer_t             drain_o,
    input  half_line_t          drain_data_i,
    output mmio_request_t       mmio_o,
    input  mmio_reply_t         mmio_i,
    output job_command_t        job_o,
    input  job_status_t         job_i,
    `include "caper_psl_ports.svh"
);

  logic [1:0] drain_due_q;

  always_ff @(posedge ha_pclock) begin
    room_o <= ha_croom;
    response_o <= {ha_rvalid, ha_rtag, ha_response, ha_rcredits};
    fill_o <= {ha_bwvalid, ha_bwtag, ha_bwad[0]};
    if (ha_bwvalid) fill_data_o <= ha_bwdata;
    drain_o <= {ha_brvalid, ha_brtag, ha_brad[0]};
    mmio_o <= {ha_mmval, ha_mmcfg, ha_mmrnw, ha_mmdw, ha_mmad, ha_mmdata};
    job_o <= {ha_jval, ha_jcom, ha_jea};

    drain_due_q <= {drain_due_q[0], drain_o.valid};
    if (drain_due_q[1]) begin
      ah_brdata <= drain_data_i;
      for (int i = 0; i < 8; i++) ah_brpar[i] <= ~^drain_data_i[64*i+:64];
    end
  end

  assign ah_cvalid = command_i.valid && job_i.running;
  assign ah_ctag = command_i.tag;
  assign ah_ctagpar = ~^command_i.tag;
  assign ah_com = command_i.opcode;
  assign ah_compar = ~^command_i.opcode;
  assign ah_cabt = command_i.ordering;
  assign ah_cea = command_i.address;
  assign ah_ceapar = ~^command_i.address;
  assign ah_cch = command_i.handle;
  assign ah_csize = command_i.size;
  assign ah_brlat = 4'd3;
  assign ah_mmack = mmio_i.valid;
  assign ah_mmdata = mmio_i.data;
  assign ah_mmdatapar = ~^mmio_i.data;
  assign ah_jrunning = job_i.running;
  assign ah_jdone = job_i.done;
  assign ah_jerror = job_i.error;
  assign ah_jcack = job_i.acknowledge;
  assign ah_jyield = 1'b0;
  assign ah_tbreq = 1'b0;
  assign ah_paren = 1'b1;

  logic unused_pins;
  assign unused_pins = ^{
    ha_brtagpar, ha_brad[5:1], ha_bwtagpar, ha_bwad[5:1], ha_bwpar, ha_rtagpar, ha_rcachestate,
    ha_rcachepos, ha_mmadpar, ha_mmdatapar, ha_jcompar, ha_jeapar
  };

endmodule
