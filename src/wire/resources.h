// resources.h: the events of the probe for the heap and for input and output.
//
// A call stack is sent once, as a chain, and is known by its number from then on. Numbers come
// from the control segment, so a forked child can go on using its parent's.
#pragma once
#include <stdint.h>

enum { HD_WATCHES_HEAP = 1, HD_WATCHES_IO = 2 };
enum { HD_MOST_CHAINS = 1 << 24, HD_DEEPEST_CHAIN = 8000, HD_SIZE_BITS = 40 };

/** HD_EVENT_CHAIN: this, and then addresses, innermost first. They may have HD_LACKS_TABLE. */
struct hd_chain_head {
    uint32_t number, is_whole;
};

#define HD_LARGEST_BLOCK ((UINT64_C(1) << HD_SIZE_BITS) - 1)

/** The second word of HD_EVENT_ALLOCATE. The first is the address. Chain 0 is an unknown one. */
static inline uint64_t hd_block_word(uint64_t size, uint32_t chain)
{
    return (size < HD_LARGEST_BLOCK ? size : HD_LARGEST_BLOCK) | (uint64_t)chain << HD_SIZE_BITS;
}

/**
 * The second word of HD_EVENT_RELEASE. A release is told before it happens, since another thread
 * may get the address at once. So that of a realloc which then fails must be taken back.
 */
enum hd_release { HD_RELEASED, HD_MOVING, HD_NOT_MOVED };

enum hd_io_kind { HD_IO_READ, HD_IO_WRITE, HD_IO_SYNC, HD_IO_KINDS };

/** HD_EVENT_IO: this, and then what /proc calls the descriptor. */
struct hd_io_call {
    uint64_t ticks, bytes; // How long it took, and what it moved.
    uint32_t chain, kind;
    int32_t descriptor;
    uint32_t name_size;
};
