#include "tools/lib/build/axi/binder.hpp"

#include <fmt/format.h>

#include "tests/tools/workspace.hpp"
#include "tools/lib/build/axi/choices_file.hpp"
#include "tools/lib/build/axi/kernel_files.hpp"
#include "tools/lib/build/build_manifest.hpp"

namespace caper::tool::test {
namespace {

using namespace build;

/// From words such as `<clk` for an input, and `>addr:64` for an output of 64 bits.
std::vector<Pin> pins_from(const std::string& words) {
  std::vector<Pin> pins;
  for (const std::string& word : split_at_spaces(words)) {
    const std::size_t colon = word.find(':');
    const std::string name = word.substr(1, colon - 1);
    const auto bits = colon == std::string::npos ? 1 : std::stoul(word.substr(colon + 1));
    pins.push_back({name, word[0] == '<', static_cast<unsigned>(bits), name});
  }
  return pins;
}

// A master's signals, with a comma after the channel.
constexpr const char* kReads = ">ar,valid <ar,ready >ar,addr:64 <r,valid >r,ready <r,data:32 ";
constexpr const char* kWrites =
    ">aw,valid <aw,ready >aw,addr:64 >w,valid <w,ready >w,data:32 <b,valid >b,ready ";
constexpr const char* kStream = ">t,valid <t,ready >t,data:8 ";
constexpr const char* kApb = ">p,sel >p,enable >p,write >p,addr:12 >p,wdata:32 <p,rdata:32 ";
const std::string kBoth = std::string(kReads) + kWrites;

/// Each format takes the channel and the field. `back` is for the signals that go to the master.
std::string port(const std::string& signals, bool is_master, const std::string& forth,
                 const std::string& back = "") {
  std::string words;
  for (const std::string& word : split_at_spaces(signals)) {
    const std::size_t comma = word.find(',');
    const std::size_t colon = std::min(word.find(':'), word.size());
    const bool is_forth = word[0] == '>';
    words += is_forth == is_master ? " >" : " <";
    words += fmt::format(fmt::runtime(is_forth || back.empty() ? forth : back),
                         word.substr(1, comma - 1), word.substr(comma + 1, colon - comma - 1));
    words += word.substr(colon) + " ";
  }
  return words;
}

const std::string kMaster = port(kBoth, true, "m_axi_{}{}");

Binding bound(const std::string& pins, const std::string& toml = "") {
  return bind_ports("top", pins_from(pins), decode_choices(encode_choices(decode_choices(toml))));
}

std::string outcome(const std::string& pins, const std::string& toml = "") {
  std::string text;
  const std::string refusal = refusal_of([&] { text = describe_binding(bound(pins, toml)); });
  return text.empty() ? refusal : text;
}

TEST(Binder, FindsAnInterfaceInEachStyleOfNames) {
  struct Style {
    const char* name;
    const char* forth;
    const char* back = "";
  };
  for (const auto& [name, forth, back] :
       std::initializer_list<Style>{{"m_axi", "{}{}"},
                                    {"dma", "dma_{}{}"},
                                    {"m_myPort", "m_myPort_{}{}"},
                                    {"s_axi_AXILiteS", "s_axi_AXILiteS_{}{}"},
                                    {"dma", "dma{}{}"},
                                    {"m0", "{}{}m0"},
                                    {"Mem", "{}{}Mem"},
                                    {"mem", "o_mem_{}{}", "i_mem_{}{}"},
                                    {"io_mem", "io_mem_{}_bits_{}"},
                                    {"dbb", "dbb_{0}_{0}{1}"},
                                    {"mem", "mem_req_o.{}.{}", "mem_rsp_i.{}_{}"},
                                    {"dma_m", "dma_m_mosi_o.{}{}", "dma_m_miso_i.{}{}"},
                                    {"mem_1", "mem[1].{}{}"}}) {
    const Binding binding = bound("<clk" + port(kBoth, true, forth, back));
    ASSERT_EQ(binding.ports.size(), 1U) << forth;
    EXPECT_EQ(binding.ports[0].port.name.view(), name);
    EXPECT_EQ(binding.ports[0].signals.size(), 14U) << forth;
    EXPECT_EQ(binding.ports[0].signals.at("wvalid").name,
              fmt::format(fmt::runtime(forth), "w", "valid"));
    EXPECT_THAT(binding.warnings, ElementsAre()) << forth;
  }
}

TEST(Binder, TakesPlainHandshakesForStreamsOnlyWithoutAxi) {
  for (const char* pins :
       {"<in_valid >in_ready <in_data:8 <in_last >out_valid <out_ready >out_data:16",
        "<valid_i >ready_o <data_i:8 >valid_o <ready_i >data_o:16",
        "<io_in_valid >io_in_ready <io_in_bits:8 >io_out_valid <io_out_ready >io_out_bits:16"}) {
    const std::string text = outcome(std::string("<clk ") + pins);
    EXPECT_THAT(text, HasSubstr("8-bit data, into the design"));
    EXPECT_THAT(text, HasSubstr("16-bit data, out of the design"));
    EXPECT_EQ(text.find("tied off"), std::string::npos) << text;
    EXPECT_EQ(bound(std::string("<clk ") + pins + kMaster).ports.size(), 1U);
  }
  EXPECT_THAT(outcome("<clk <in_valid <in_data:8"), HasSubstr("it has neither"));
}

TEST(Binder, KeepsSimilarInterfacesApartAndJoinsHalves) {
  const Binding binding = bound("<clk" + port(kBoth, true, "in_req_o.{}{}", "in_rsp_i.{}{}") +
                                port(kBoth, true, "out_req_o.{}{}", "out_rsp_i.{}{}") +
                                port(kReads, false, "regs_rd_m2s.{}.{}", "regs_rd_s2m.{}.{}") +
                                port(kWrites, false, "regs_wr_m2s.{}.{}", "regs_wr_s2m.{}.{}"));
  ASSERT_EQ(binding.ports.size(), 3U);
  EXPECT_EQ(binding.ports[0].signals.at("rdata").name, "in_rsp_i.rdata");
  EXPECT_EQ(binding.ports[1].signals.at("bvalid").name, "out_rsp_i.bvalid");
  EXPECT_EQ(binding.ports[2].port.name.view(), "regs");
  EXPECT_EQ(binding.ports[2].signals.size(), 14U);
  EXPECT_THAT(outcome("<clk >m_axi_arlen:4 >m_axi_awlen:8" + kMaster),
              AllOf(HasSubstr("m_axi_rd: AXI3"), HasSubstr("m_axi_wr: AXI4, ")));
}

TEST(Binder, SplitsVectorsAndLaysOutFields) {
  for (const char* data : {"<s_tdata:16", "<s_tdata[0]:8 <s_tdata[1]:8"}) {
    const Binding binding = bound(std::string("<clk <s_tvalid:2 >s_tready:2 ") + data);
    ASSERT_EQ(binding.ports.size(), 2U) << data;
    EXPECT_EQ(binding.ports[1].port.name.view(), "s_1");
    EXPECT_EQ(binding.ports[1].port.data_bits, 8);
    EXPECT_EQ(binding.ports[1].signals.at("tready").first_bit, 1U);
  }
  EXPECT_THAT(outcome("<s_axis_aclk <s_axis_tag:3 <s_axis_addr:40 <s_axis_len:9 <s_axis_valid"),
              HasSubstr("192-bit data, into the design\n             s_axis_tag at byte 0, "
                        "s_axis_addr at byte 8, s_axis_len at byte 16\n"));
}

TEST(Binder, DescribesEveryRole) {
  EXPECT_EQ(
      outcome("<ap_clk <m_axi_aclk <pclk <rst_ni <areset <nreset <first <burst <clk_sel <aclken "
              ">done >irq_n:2 <irq_n_ack:2 >interrupt_src:3 >error_count:8 <outvalid <outdata:8 "
              ">m_axi_arlenght:8 <mem_rdata:32" +
              port(kBoth + ">ar,len:8 >aw,len:8", false, "s_data_{}{}") +
              port(kStream, true, "y_{}{}") + port(kApb, false, "{}{}") +
              port(kApb, true, "uart_{}{}") + kMaster + port(kBoth, false, "s_control_{}{}")),
      R"(module top has these ports:
  clock      ap_clk, m_axi_aclk, pclk
  reset      rst_ni (active low), areset (active high), nreset (active low)
  master     m_axi: AXI4-Lite, 32-bit data, 64-bit addresses, on m_axi_aclk
  registers  s_control: AXI4-Lite, 32-bit data, 64-bit addresses, on ap_clk, at offset 0x0
  registers  s_apb: APB, 32-bit data, 12-bit addresses, on pclk, at offset 0x200000
  registers  s_data: AXI4, 32-bit data, 64-bit addresses, on ap_clk, at offset 0x400000
  stream 0   y: AXI4-Stream, 8-bit data, on ap_clk, out of the design
  interrupt  1: irq_n[0] (active low) (acknowledged by irq_n_ack[0]), 2: irq_n[1] (active low) (acknowledged by irq_n_ack[1]), 3: done
  tied off   uart (an APB master), aclken=1, first=0, burst=0, clk_sel=0, outvalid=0, outdata=0, mem_rdata=0
warning: these look like AXI signals, but are connected to nothing: m_axi_arlenght
)");
}

TEST(Binder, ReadsAResetsSenseFromItsName) {
  for (const char* name : {"rst_n", "RESETn", "nRST", "i_rstn", "resetb", "rst_b", "ap_rst_n_2",
                           "res_n", "por_n", "nRES"})
    EXPECT_TRUE(bound(fmt::format("<clk <{} {}", name, kMaster)).resets.at(0).is_active_low)
        << name;
  for (const char* names : {"<rst_i", "<l2_rst", "<x_reset", "<b_rst", "<rst_b <rst_a", "<mainrst"})
    EXPECT_FALSE(bound(names + (" <clk" + kMaster)).resets.at(0).is_active_low) << names;
}

TEST(Binder, FollowsTheChoices) {
  EXPECT_EQ(outcome("<phi <clk <rst <init <mode:64 >irq >over >beats:8 >arprot:4" +
                        port(kReads, true, "{}{}") + port(kApb, false, "{}{}") +
                        port(kStream, false, "debug_{}{}"),
                    R"(interrupts = ["over=low"]
                       ignore = ["DEBUG", "arprot"]
                       resets = { init = "low" }
                       tie = { mode = "0xffffffffffffffff", rst = 0 }
                       port.m_axi.signals.arlen = "beats"
                       port.s_apb = { clock = "phi", offset = 0x1000, first_address = 0x800 }
                       kernel.control = "ap_ctrl_chain"
                       kernel.arguments = [{ name = "a", offset = 0x10, bytes = 8, registers = "s_apb" },
                                           { name = "n", offset = 0x1c }])"),
            R"(module top has these ports:
  clock      phi, clk
  reset      init (active low)
  master     m_axi: AXI4, 32-bit data, 64-bit addresses, read-only, on clk
  registers  s_apb: APB, 32-bit data, 12-bit addresses, on phi, at offset 0x1000 (its address 0x800)
  interrupt  1: over (active low)
  kernel     top(*a at 0x1010, n at 0x1c), ap_ctrl_chain
  tied off   debug (ignored), mode=18446744073709551615, rst=0
)");
}

TEST(Binder, NamesWhatIsWrongOrAmbiguous) {
  std::string many = "<clk";
  for (int index = 0; index < 17; ++index)
    many += port(kReads, true, fmt::format("m{}_{{}}{{}}", index));
  const std::string usual = "<clk <mode:2 " + kMaster;
  for (const auto& [pins, toml, words] : std::initializer_list<std::array<std::string, 3>>{
           {"<clk <go", "", "neither the PSL's ports nor an AXI"},
           {kMaster, "", "--clock PIN"},
           {"<clk_a <clk_b" + kMaster, "", "`--clock m_axi=clk_a`"},
           {"<clk >arvalid >araddr:64 <rvalid <rdata:32", "", "it has no arready, rready"},
           {"<clk >arvalid <arready <rvalid >rready <rdata:32", "", "it has no araddr"},
           {usual + ">m_axi_rlast", "", "m_axi_rlast must be an input"},
           {usual + ">m_axi_wstrb:8", "", "m_axi_wstrb is 8 bits wide, but the data has 4 bytes"},
           {usual + ">m_axi_arid:33", "", "the limit is 32"},
           {"<clk >arvalid <arready >araddr:64 <rvalid >rready <rdata:48", "",
            "not a power of two"},
           {usual + "<m_axi_rlast_i <i_m_axi_rlast", "", "`port.m_axi.signals.rlast = "},
           {"<clk <tvalid:2 <tdata:9", "", "can't be shared"},
           {many, "", "17 masters, and the limit is 16"},
           {usual + ">irq:65", "", "65 interrupts"},
           {usual, "tie.mode = 4", "4 does not fit in the 2-bit input mode"},
           {usual, "clocks = ['mode']", "mode has 2 bits"},
           {usual, "interrupts = ['m_axi_rready']", "m_axi_rready has another use"},
           {usual, "clocks = ['clock']", "no pin named 'clock'"},
           {usual, "ignore = ['gmem']", "no interface named 'gmem', only m_axi"},
           {usual, "port.m_axi.offset = 8", "no register port"},
           {usual + port(kApb, false, "{}{}"), "port.s_apb.offset = 0x3FFF000", "below 0x3fff000"},
           {usual, "\nclock = 'clk'", ":2: unknown key 'clock'"},
           {usual, "resets.mode = 'up'", "low or high, not 'up'"},
           {usual, "tie.mode = -1", "-1 is not a number from 0"},
           {usual, "kernel.arguments = [{ name = 'a', offset = 2 }]", "multiple of 4"}}) {
    EXPECT_THAT(outcome(pins, toml), HasSubstr(words));
  }
}

TEST(BuildManifest, KeepsChoicesAndReadsOlderOnes) {
  using namespace std::string_literals;
  const std::string older = "v\0tools\0top\0text\0-O0\0"s;
  BuildManifest manifest = BuildManifest::decode(older);
  EXPECT_EQ(manifest.encode(), older);
  manifest.choices = "a = 1\n";
  for (const Arguments& folders : {Arguments(), Arguments{"/a"}}) {
    manifest.folders = folders;
    const BuildManifest read = BuildManifest::decode(manifest.encode());
    EXPECT_THAT(read.flags, ElementsAre("-O0"));
    EXPECT_EQ(read.folders, folders);
    EXPECT_EQ(read.choices, manifest.choices);
  }
}

class KernelFiles : public Workspace {
 protected:
  static std::string described(const KernelChoices& kernel) {
    return describe_binding(bind_ports(
        "top",
        pins_from("<clk" + port(kBoth, true, "m_axi_{}{}") +
                  port(kBoth, false, "s_axi_control_{}{}") + port(kBoth, false, "s_axi_more_{}{}")),
        {.kernel = kernel}));
  }
};

TEST_F(KernelFiles, KernelXmlGivesArgumentsInTheOrderOfTheirIds) {
  write("kernel.xml",
        "\xEF\xBB\xBF"
        R"(<?xml version="1.0"?><root><kernel name="add"><args>
    <arg name="n" id="1" addressQualifier="0" offset="0x10" size="0x8"/>
    <arg name="a" id="0" addressQualifier="1" offset="0x1C" size="0x8" port="m_axi"/>
    </args></kernel></root>)");
  EXPECT_THAT(described(read_kernel_xml("kernel.xml")),
              HasSubstr("add(*a at 0x1c, n at 0x10), ap_ctrl_hs"));
  write("kernel.xml", "<root>\n<kernel");
  EXPECT_THAT(refusal_of([] { read_kernel_xml("kernel.xml"); }), HasSubstr(":2: this is not XML"));
  write("kernel.xml", std::string(5000, '<'));
  EXPECT_THAT(refusal_of([] { read_kernel_xml("kernel.xml"); }), HasSubstr("4096 tags"));
}

TEST_F(KernelFiles, HlsCommentsGiveTheProtocolAndTheArguments) {
  write("k_control_s_axi.v",
        "//   bit 0  - ap_start (Read/Write/COH)\r\n//   bit 4  - ap_continue (Read/Write/SC)\r\n"
        "// 0x10 : Data signal of ap_return\r\n// 0x18 : Data signal of n\r\n");
  write("k_more_s_axi.vhd", "-- 0x10 : Data signal of a\n-- 0x14 : Data signal of a\n");
  EXPECT_THAT(described(read_hls_comments({"k_control_s_axi.v", "k_more_s_axi.vhd"})),
              HasSubstr("top(n at 0x18, *a at 0x200010), ap_ctrl_chain"));
}

TEST_F(KernelFiles, TheSlaveWithApStartComesFirst) {
  write("k_control_s_axi.v", "// 0x10 : Data signal of a\n");
  write("k_more_s_axi.v", "//   bit 0  - ap_start (Read/Write/COH)\n// 0x10 : Data signal of n\n");
  const Choices kept = decode_choices(
      encode_choices({.kernel = read_hls_comments({"k_control_s_axi.v", "k_more_s_axi.v"})}));
  EXPECT_THAT(described(kept.kernel), HasSubstr("top(a at 0x200010, n at 0x10), ap_ctrl_hs"));
}

}  // namespace
}  // namespace caper::tool::test
