// survey.h: every way into a binary's code.
//
// A patch is safe only if nothing leads into its middle. So all the code is decoded, and whatever
// could be the address of an instruction is marked: in branches, tables, data, symbols and the
// tables of exceptions. A mark too many only makes a function harder to patch.
#pragma once
#include "patch/instruction.h"
#include "stacks/code_file.h"
#include "symbols/symbol_table.h"

enum hd_mark {
    HD_MARK_START = 1,   // Of an instruction.
    HD_MARK_ENTERED = 2, // Other than by a direct jump within its body.
    HD_MARK_CALLED = 4,
    HD_MARK_POINTED = 8,  // A word of data or a constant is its address, perhaps by chance.
    HD_MARK_TAKEN = 16,   // Code takes its address.
    HD_MARK_CASE = 32,    // A table of distances leads here.
    HD_MARK_PADDING = 64, // It never runs.
    HD_MARK_USED = 128,   // A door has it.
};

/** The code of one entry in the unwind table: a function, or a part that was moved out of one. */
struct hd_body {
    uint64_t start, end;
    const char *symbol; // May be NULL.
    bool is_function;
    bool is_linkage;    // The PLT, a root of stacks, or the return from signals.
    bool is_unreadable; // It holds what is no instruction, or its landing pads cannot be told.
    bool ends_open;     // Its last instruction may go on.
    bool seems_part;    // It is entered by a branch or a table, or jumps into another's middle.
};

/** A way from one body into another, other than a call. */
struct hd_link {
    uint64_t from; // Places among the bodies.
    uint32_t to;
    bool is_tail_call;
};

/** An address that a body takes or reads. */
struct hd_reference {
    uint64_t body, address;
};

struct hd_survey {
    struct hd_code_file *code;
    uint64_t low, high; // Of all code.
    uint8_t *marks;     // For each byte of it.
    HD_VECTOR(struct hd_body) bodies;
    HD_VECTOR(struct hd_link) links;           // In the order of `from`.
    HD_VECTOR(struct hd_reference) references; // In the order of `body`.
    bool has_fixed_addresses;
    bool throws_from_faults; // Built with -fnon-call-exceptions.
    void (*beat)(void *state);
    void *state;
};

/** The survey has its `code`, and what shows that long work goes on. NULL, or why it has failed. */
const char *hd_survey(struct hd_survey *survey, const struct hd_symbol_table *symbols);
void hd_survey_deinit(struct hd_survey *survey);

static inline unsigned hd_marks_at(const struct hd_survey *survey, uint64_t address)
{
    return address >= survey->low && address < survey->high ? survey->marks[address - survey->low]
                                                            : 0;
}

static inline void hd_mark(struct hd_survey *survey, uint64_t address, unsigned marks)
{
    if (address >= survey->low && address < survey->high)
        survey->marks[address - survey->low] |= marks;
}

/** NULL if none holds the address. */
struct hd_body *hd_body_at(const struct hd_survey *survey, uint64_t address);
/** The code from an address up to `end`. */
struct hd_memory hd_code_between(const struct hd_survey *survey, uint64_t address, uint64_t end);
/** The rule for the frame at an instruction, as a number to compare; 0 if it has none. */
uint64_t hd_frame_state(const struct hd_survey *survey, uint64_t address);
/** That of a function's first instruction. */
#define HD_FRAME_OF_ENTRY ((uint64_t)HD_STACK_POINTER << 32 | 8)

// indirect_ways.c: each needs all instructions to have been marked.
void hd_mark_pointers(struct hd_survey *survey);
void hd_mark_cases(struct hd_survey *survey);
void hd_mark_landing_pads(struct hd_survey *survey);
