// instruction.h: what patching needs to know of one instruction of x86-64.
#pragma once
#include "unwind/registers.h"

enum hd_flow {
    HD_FLOW_ON,
    HD_FLOW_BRANCH, // To `target`, or on.
    HD_FLOW_JUMP,
    HD_FLOW_CALL,
    HD_FLOW_INDIRECT_JUMP,
    HD_FLOW_INDIRECT_CALL,
    HD_FLOW_RETURN,
    HD_FLOW_TRAP,
};

enum { HD_NO_REGISTER = UINT8_MAX };

struct hd_instruction {
    uint64_t address;
    uint64_t target; // Of a direct transfer, or of an operand that is relative to the instruction.
    uint64_t immediate; // These two may be addresses in a program that cannot be moved.
    uint64_t displacement;
    uint8_t size, flow;
    uint8_t condition;     // Of a branch.
    uint8_t relative_at;   // Where the distance of such an operand lies, or 0.
    uint8_t mode_at;       // Where the ModRM byte of an indirect transfer lies.
    uint8_t jump_register; // What an indirect jump takes its target from.
    bool is_fixed;         // It works only where it is.
    bool is_filler;        // What compilers pad with.
    bool is_branch_mark;   // endbr64.
    bool takes_address;    // lea, which reads no memory.
    bool is_indexed;       // Its operand is a table at `displacement`.
    bool uses_stack;       // Its operand is the stack pointer, or lies at it.
    bool uses_frame;       // It lies at the frame pointer, if there is one.
    bool may_fault;
};

/** False in a build without Zydis, or for another CPU. */
bool hd_can_decode(void);
/** Decodes the first instruction. */
bool hd_decode(struct hd_memory code, struct hd_instruction *instruction);

enum hd_register_write { HD_WRITES_NOT, HD_WRITES_POINTER, HD_WRITES_SUM, HD_WRITES_UNKNOWN };
/** What the first instruction puts into a register. */
enum hd_register_write hd_decode_write(struct hd_memory code, unsigned number);

static inline uint64_t hd_end_of(const struct hd_instruction *instruction)
{
    return instruction->address + instruction->size;
}

static inline bool hd_is_call(const struct hd_instruction *instruction)
{
    return instruction->flow == HD_FLOW_CALL || instruction->flow == HD_FLOW_INDIRECT_CALL;
}

static inline bool hd_is_direct_jump(const struct hd_instruction *instruction)
{
    return instruction->flow == HD_FLOW_BRANCH || instruction->flow == HD_FLOW_JUMP;
}

static inline bool hd_falls_through(const struct hd_instruction *instruction)
{
    return instruction->flow == HD_FLOW_ON || instruction->flow == HD_FLOW_BRANCH ||
           hd_is_call(instruction);
}
