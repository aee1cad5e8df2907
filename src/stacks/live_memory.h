// live_memory.h: a window on the memory of a running thread. A zeroed one is empty.
#pragma once
#include "base/buffer.h"
#include "unwind/registers.h"

struct hd_live_memory {
    int tid;
    int failure; // The errno of the last reading, or 0.
    struct hd_buffer bytes;
    struct hd_memory window;
};

/** Moves the window. It ends early at memory that cannot be read. False if it is empty. */
bool hd_read_live(struct hd_live_memory *live, uint64_t address, size_t size);
