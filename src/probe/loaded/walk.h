// walk.h: walks the stack that it runs on, with no lock, no allocation and seldom a system call.
//
// It is safe in signal handlers and in malloc. The loader's list of objects is not, so a copy of
// that is kept. What a table says of an address is cached as one word.
#pragma once
#include "probe/probe.h"
#include "unwind/registers.h"

/** Of one thread: memory that has been found readable, around its stack pointer. */
struct hd_known_stack {
    uint64_t low, high;
};

struct hd_own_walk {
    struct hd_registers registers; // At least the program counter, stack and frame pointers.
    bool is_exact; // The program counter is that of the next instruction, and not one to return to.
    struct hd_known_stack *known;
    uint64_t *addresses; // Innermost first, each within its instruction. May be NULL.
    uint32_t room;
    // Results.
    uint32_t depth;
    bool is_whole;
    uint64_t hash; // It differs for other code at the same addresses.
};

/** Where the loader's lock may be taken. True if objects have come or gone. */
bool hd_note_loaded_code(void);
/** May change errno. Addresses may have HD_LACKS_TABLE set. */
void hd_walk_own_stack(struct hd_own_walk *walk);

// Between loaded_code.c and walk.c.
struct hd_frame_entry;
/** It grows whenever code has been unloaded. */
extern uint64_t hd_code_generation;
bool hd_find_loaded_entry(uint64_t address, struct hd_frame_entry *entry);
