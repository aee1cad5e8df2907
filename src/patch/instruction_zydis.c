#include "patch/instruction.h"

#include <Zydis/Zydis.h>

enum { DIRECT = 3, WITH_INDEX = 4, WITHOUT_BASE = 5, STACK_POINTER = 4 }; // In ModRM and SIB.

bool hd_can_decode(void) { return true; }

static const ZydisDecoder *decoder_for(bool is_minimal)
{
    static __thread ZydisDecoder decoders[2];
    static __thread bool is_ready;
    for (int i = 0; i < 2 && !is_ready; i++) {
        ZydisDecoderInit(&decoders[i], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        ZydisDecoderEnableMode(&decoders[i], ZYDIS_DECODER_MODE_MINIMAL, i);
    }
    is_ready = true;
    return &decoders[is_minimal];
}

static void read_operand(const ZydisDecodedInstruction *decoded, struct hd_instruction *to)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM)) {
        const bool is_plain = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
        to->may_fault = is_plain && (decoded->opcode & 0xf0) == 0xa0; // Strings, and movabs.
        return;
    }
    to->mode_at = raw->modrm.offset;
    if (raw->modrm.mod == DIRECT) {
        to->jump_register = raw->modrm.rm | raw->rex.B << 3;
        to->uses_stack = to->jump_register == STACK_POINTER;
    } else if (!raw->modrm.mod && raw->modrm.rm == WITHOUT_BASE) {
        to->relative_at = raw->disp.offset;
        to->target = hd_end_of(to) + raw->disp.value;
        to->is_fixed |= decoded->address_width != 64;
    } else {
        const bool has_index = raw->modrm.rm == WITH_INDEX;
        to->displacement = raw->disp.size == 32 ? raw->disp.value : 0;
        to->is_indexed = has_index && !raw->modrm.mod && raw->sib.base == WITHOUT_BASE;
        to->uses_stack = has_index && raw->sib.base == STACK_POINTER && !raw->rex.B;
        to->uses_frame = raw->modrm.rm == WITHOUT_BASE && !raw->rex.B;
        to->may_fault = !to->uses_stack && !to->takes_address && !to->is_filler;
    }
}

static void read_flow(const ZydisDecodedInstruction *decoded, struct hd_instruction *to)
{
    const bool is_direct = decoded->raw.imm[0].is_relative,
               is_far = decoded->opcode == 0xff && decoded->raw.modrm.reg % 2;
    if (is_direct) {
        const unsigned group = decoded->opcode & 0xf0;
        to->target = hd_end_of(to) + decoded->raw.imm[0].value.s;
        to->flow = HD_FLOW_BRANCH;
        to->condition = decoded->opcode & 0x0f;
        to->is_fixed = group != 0x70 && group != 0x80; // Those others have no long form.
    } else if (decoded->raw.imm[0].size >= 32) {
        to->immediate = decoded->raw.imm[0].value.u;
    }
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        to->flow = is_direct ? HD_FLOW_JUMP : HD_FLOW_INDIRECT_JUMP;
        to->is_fixed = is_far;
        break;
    case ZYDIS_MNEMONIC_CALL:
        to->flow = is_direct ? HD_FLOW_CALL : HD_FLOW_INDIRECT_CALL;
        to->is_fixed = is_far;
        break;
    case ZYDIS_MNEMONIC_RET:
        to->flow = HD_FLOW_RETURN;
        to->is_fixed = decoded->opcode != 0xc3;
        break;
    case ZYDIS_MNEMONIC_INT3: to->is_filler = to->is_fixed = true; break;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        to->flow = HD_FLOW_TRAP;
        to->is_fixed = true;
        break;
    case ZYDIS_MNEMONIC_ENDBR64: to->is_branch_mark = to->is_fixed = true; break;
    // The kernel, and signal handlers, go by the addresses of these.
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_IRETQ: to->is_fixed = true; break;
    case ZYDIS_MNEMONIC_NOP: to->is_filler = true; break;
    case ZYDIS_MNEMONIC_LEA: to->takes_address = true; break;
    default: break;
    }
}

bool hd_decode(struct hd_memory code, struct hd_instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder_for(true), NULL, code.bytes, code.size,
                                                    &decoded)))
        return false;
    *instruction = (struct hd_instruction){
        .address = code.address, .size = decoded.length, .jump_register = HD_NO_REGISTER};
    read_flow(&decoded, instruction);
    read_operand(&decoded, instruction);
    instruction->may_fault |=
        decoded.mnemonic == ZYDIS_MNEMONIC_DIV || decoded.mnemonic == ZYDIS_MNEMONIC_IDIV;
    return true;
}

enum hd_register_write hd_decode_write(struct hd_memory code, unsigned number)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(decoder_for(false), code.bytes, code.size, &decoded, operands)))
        return HD_WRITES_UNKNOWN;
    bool writes = false;
    for (unsigned i = 0; i < decoded.operand_count; i++)
        writes |=
            operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value) ==
                ZYDIS_REGISTER_RAX + number;
    if (!writes)
        return HD_WRITES_NOT;
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: return HD_WRITES_SUM;
    case ZYDIS_MNEMONIC_LEA:
        return operands[1].mem.base == ZYDIS_REGISTER_RIP ? HD_WRITES_POINTER : HD_WRITES_SUM;
    case ZYDIS_MNEMONIC_POP: return HD_WRITES_POINTER;
    case ZYDIS_MNEMONIC_MOV:
        return operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY && decoded.operand_width == 64
                   ? HD_WRITES_POINTER
                   : HD_WRITES_UNKNOWN;
    default: return HD_WRITES_UNKNOWN;
    }
}
