#include "host/memory/decoder/decoded_access.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace caper::memory {
namespace {

// In the order of their encodings.
constexpr std::array kRegisters{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};

// They touch other bytes than those of their operand, or only some of those.
constexpr std::array kIrregular{ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VMASKMOVPD,
                                ZYDIS_MNEMONIC_VPMASKMOVD, ZYDIS_MNEMONIC_VPMASKMOVQ,
                                ZYDIS_MNEMONIC_CLFLUSH,    ZYDIS_MNEMONIC_CLFLUSHOPT,
                                ZYDIS_MNEMONIC_CLWB,       ZYDIS_MNEMONIC_MOVDIR64B};

bool is_regular(const ZydisDecodedInstruction& instruction,
                std::span<const ZydisDecodedOperand> operands) {
  const bool is_masked = instruction.avx.mask.reg > ZYDIS_REGISTER_K0;
  // A bit's number in a register may lie beyond the operand.
  const bool picks_bit = instruction.meta.category == ZYDIS_CATEGORY_BITBYTE &&
                         operands.size() == 2 && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
  return !is_masked && !picks_bit && instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
         instruction.address_width == 64 &&
         (instruction.attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)) ==
             0 &&
         std::ranges::count(kIrregular, instruction.mnemonic) == 0;
}

std::uint64_t value_of(const ucontext_t& context, ZydisRegister name) {
  if (ZydisRegisterGetClass(name) != ZYDIS_REGCLASS_GPR64) return 0;
  const auto number = static_cast<unsigned char>(ZydisRegisterGetId(name));
  return static_cast<std::uint64_t>(context.uc_mcontext.gregs[kRegisters.at(number)]);
}

/// The same prefixes, opcode and immediates, around a ModRM byte that is relative to RIP.
void write_stub(const ZydisDecodedInstruction& instruction, const std::uint8_t* code, Stub& stub) {
  constexpr std::uint8_t kRegisterField = 0x38, kRipRelative = 0x05, kHalt = 0xF4;
  const auto& raw = instruction.raw;
  const bool has_sib = (instruction.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0;
  const std::uint8_t* rest = code + raw.modrm.offset + (has_sib ? 2 : 1) + raw.disp.size / 8;
  std::uint8_t* modrm = std::copy_n(code, raw.modrm.offset, stub.code.data());
  *modrm = (code[raw.modrm.offset] & kRegisterField) | kRipRelative;
  std::uint8_t* end = std::copy(rest, code + instruction.length, modrm + 1 + sizeof(std::int32_t));
  *end = kHalt;
  const auto displacement = static_cast<std::int32_t>(
      reinterpret_cast<std::intptr_t>(stub.operand.data()) - reinterpret_cast<std::intptr_t>(end));
  std::memcpy(modrm + 1, &displacement, sizeof displacement);
}

}  // namespace

bool caper_decode_access(const ucontext_t& context, DecodedAccess& access, Stub& stub) {
  const auto* code = reinterpret_cast<const std::uint8_t*>(context.uc_mcontext.gregs[REG_RIP]);
  ZydisDecoder decoder;
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all{};
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, ZYDIS_MAX_INSTRUCTION_LENGTH,
                                           &instruction, all.data()))) {
    return false;
  }
  access.mnemonic = ZydisMnemonicGetString(instruction.mnemonic);
  const auto operands = std::span(all).first(instruction.operand_count_visible);
  const auto operand = std::ranges::find_if(operands, [](const ZydisDecodedOperand& each) {
    return each.type == ZYDIS_OPERAND_TYPE_MEMORY && each.mem.type == ZYDIS_MEMOP_TYPE_MEM &&
           each.encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM;
  });
  if (operand == operands.end() || !is_regular(instruction, operands)) return false;
  access.address = value_of(context, operand->mem.base) +
                   value_of(context, operand->mem.index) * operand->mem.scale +
                   static_cast<std::uint64_t>(operand->mem.disp.value);
  access.bytes = operand->size / 8U;
  access.reads = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  access.writes = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  access.length = instruction.length;
  write_stub(instruction, code, stub);
  return access.bytes != 0 && access.bytes <= kWidestOperand;
}

}  // namespace caper::memory
