// The DWARF expressions that unwind tables use: in PLT stubs, signal frames and realigned stacks.
#include "unwind/row.h"

enum operation {
    DEREF = 0x06,
    CONST1U = 0x08,
    CONST8S = 0x0f,
    CONSTU,
    CONSTS,
    DUP,
    DROP,
    OVER,
    PICK,
    SWAP,
    AND = 0x1a,
    MINUS = 0x1c,
    MUL = 0x1e,
    NEG,
    NOT,
    OR,
    PLUS,
    PLUS_UCONST,
    SHL,
    SHR,
    SHRA,
    XOR,
    EQ = 0x29,
    GE,
    GT,
    LE,
    LT,
    NE,
    LIT0 = 0x30,
    LIT31 = 0x4f,
    BREG0 = 0x70,
    BREG31 = 0x8f,
    BREGX = 0x92,
    NOP = 0x96,
};

enum { DEEPEST = 16 };

struct evaluator {
    struct hd_dwarf_reader code;
    uint64_t values[DEEPEST];
    unsigned count;
};

static uint64_t fail(struct evaluator *evaluator)
{
    return hd_dwarf_take(&evaluator->code, UINT64_MAX).size;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->count == DEEPEST)
        fail(evaluator);
    else
        evaluator->values[evaluator->count++] = value;
}

static uint64_t peek(struct evaluator *evaluator, uint64_t depth)
{
    return depth < evaluator->count ? evaluator->values[evaluator->count - 1 - depth]
                                    : fail(evaluator);
}

static uint64_t pop(struct evaluator *evaluator)
{
    return evaluator->count ? evaluator->values[--evaluator->count] : fail(evaluator);
}

static uint64_t combine(struct evaluator *evaluator, unsigned operation)
{
    const uint64_t b = pop(evaluator), a = pop(evaluator);
    switch (operation) {
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case PLUS: return a + b;
    case MINUS: return a - b;
    case MUL: return a * b;
    case SHL: return b < 64 ? a << b : 0;
    case SHR: return b < 64 ? a >> b : 0;
    case SHRA: return (int64_t)a >> (b < 64 ? b : 63);
    case EQ: return a == b;
    case NE: return a != b;
    case GE: return (int64_t)a >= (int64_t)b;
    case GT: return (int64_t)a > (int64_t)b;
    case LE: return (int64_t)a <= (int64_t)b;
    case LT: return (int64_t)a < (int64_t)b;
    case SWAP: push(evaluator, b); return a;
    default: return fail(evaluator);
    }
}

/** The value that an operation pushes. */
static uint64_t operate(struct evaluator *evaluator, unsigned operation,
                        const struct hd_registers *registers, const struct hd_memory *stack)
{
    struct hd_dwarf_reader *code = &evaluator->code;
    uint64_t value;
    switch (operation) {
    case LIT0 ... LIT31: return operation - LIT0;
    case CONST1U ... CONST8S:
        return (operation & 1 ? hd_dwarf_signed
                              : hd_dwarf_unsigned)(code, 1u << (operation - CONST1U) / 2);
    case CONSTU:
    case CONSTS: return hd_dwarf_leb(code, operation == CONSTS);
    case BREG0 ... BREG31:
    case BREGX:
        value = operation == BREGX ? hd_dwarf_uleb(code) : operation - BREG0;
        return hd_register_known(registers, value) ? registers->value[value] + hd_dwarf_sleb(code)
                                                   : fail(evaluator);
    case DEREF: return hd_memory_word(stack, pop(evaluator), &value) ? value : fail(evaluator);
    case DUP: return peek(evaluator, 0);
    case OVER: return peek(evaluator, 1);
    case PICK: return peek(evaluator, hd_dwarf_unsigned(code, 1));
    case NEG: return -pop(evaluator);
    case NOT: return ~pop(evaluator);
    case PLUS_UCONST: value = hd_dwarf_uleb(code); return pop(evaluator) + value;
    default: return combine(evaluator, operation);
    }
}

bool hd_evaluate(struct hd_memory expression, const struct hd_registers *registers,
                 const struct hd_memory *stack, const uint64_t *first, uint64_t *result)
{
    struct evaluator evaluator = {.code = hd_dwarf_reader_at(expression, 0)};
    if (first)
        push(&evaluator, *first);
    while (evaluator.code.memory.size) {
        const unsigned operation = hd_dwarf_unsigned(&evaluator.code, 1);
        if (operation == DROP)
            pop(&evaluator);
        else if (operation != NOP)
            push(&evaluator, operate(&evaluator, operation, registers, stack));
    }
    *result = pop(&evaluator);
    return !evaluator.code.failed;
}
