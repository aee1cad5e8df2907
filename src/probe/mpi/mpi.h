// mpi.h: what the files of the MPI probe share.
//
// It is built without any MPI, and exports none of MPI's names, so a program that looks for MPI
// finds what it would have found. Once a library with MPI is loaded, redirect.c makes that one's
// own symbols stand for our wrappers. Every argument is passed on as a word, whatever its type.
#pragma once
#include "probe/probe.h"
#include "wire/mpi.h"

#pragma GCC visibility push(hidden) // So that what is declared here is reached without a table.

typedef uintptr_t hd_word;

/** For all that the commonest calls go through, so that a call never leaves the registers. */
#define HD_ALWAYS_INLINE inline __attribute__((always_inline))
#define HD_RARELY(condition) __builtin_expect(!!(condition), 0)
#define HD_IN_HEAD(field, value) ((uint64_t)(value) << 8 * offsetof(struct hd_mpi_head, field))

enum { HD_MOST_MPI_ARGUMENTS = 13 };

// wrappers.c
struct hd_mpi_function {
    uint16_t id;
    uint8_t arguments, role, form;
    bool has_large_counts;
};

struct hd_mpi_call {
    // HD_MOST_MPI_ARGUMENTS of them. An array in here would keep all of this in memory.
    hd_word *arguments;
    const hd_word *frame; // The wrapper's: its caller's frame pointer, then its return address.
    const void *stack_pointer; // Its caller's.
    uint64_t head;             // An hd_mpi_head.
    struct hd_mpi_function function;
    uint64_t began; // Of a poll, in ticks.
    bool has_left;  // Its exit has been written, or it is within another call and gets none.
    unsigned pending;
    struct hd_packed_operation *operations; // Room for HD_OPERATIONS_AT_ONCE.
    hd_word result;                         // As MPI gave it.
};

/** Besides the standard's functions, we take those with which bindings make error handlers. */
enum { HD_MPICH_MAKER = HD_MPI_FUNCTION_COUNT, HD_OPEN_MPI_MAKER, HD_REDIRECTED_COUNT };
#define HD_OPEN_MPI_MAKER_NAME "ompi_errhandler_create"

/** With a P in front. */
const char *hd_mpi_name(int function);
hd_word hd_mpi_wrapper(int function);

// redirect.c
/** The library's own functions; 0 for those that it lacks. */
extern hd_word hd_mpi_originals[HD_REDIRECTED_COUNT];

struct hd_mpi_library {
    const char *path;
    bool has_profiling_names, has_open_mpi_symbols, has_mpich_symbols;
};
extern struct hd_mpi_library hd_mpi_library;

// abi.c
enum hd_mpi_state {
    HD_MPI_UNEXAMINED,
    HD_MPI_UNKNOWN,
    HD_MPI_WARY, // It is known, but a call that reports success may have failed.
    HD_MPI_KNOWN,
};

/** What differs between the binary interfaces. Offsets count ints. */
struct hd_mpi_abi {
    uint64_t handle_mask;
    uint8_t handle_size, status_size, source_offset, tag_offset, error_offset;
    int any_source;
    int truncated, error_in_status, still_pending;
    bool codes_are_classes;
    hd_word ignored_status, in_place;
    hd_word world, self, null_communicator, null_request, null_type;
};

extern enum hd_mpi_state hd_mpi_state;
extern struct hd_mpi_abi hd_mpi_abi;
extern struct hd_control *hd_mpi_control;

/** At the first call: sets the three above, and tells the collector. */
void hd_examine_mpi(void);
/** From now on no argument is followed, or asked about. */
void hd_beware_of_unseen_handlers(void);
/** Counts the types that have been freed, from 1. */
extern uint64_t hd_freed_mpi_types;
/** Whether a call that failed so has still filled in its statuses. */
bool hd_mpi_has_status(int result);

/** Calls the library itself, with up to five arguments. */
#define HD_ASK_MPI(name, ...) hd_ask_mpi(HD_ID_OF_##name, (hd_word[5]){__VA_ARGS__})

static inline int hd_ask_mpi(enum hd_mpi_function_id id, const hd_word a[5])
{
    return ((int (*)(hd_word, hd_word, hd_word, hd_word, hd_word))hd_mpi_originals[id])(
        a[0], a[1], a[2], a[3], a[4]);
}

static inline hd_word hd_handle(hd_word argument) { return argument & hd_mpi_abi.handle_mask; }

/** Where a handle belongs in a table of that many places, a power of two. */
static inline size_t hd_place_of_handle(hd_word handle, size_t places)
{
    return handle * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / places + 1);
}

enum { HD_CACHED_TYPES = 4 };

extern HD_THREAD_LOCAL struct hd_known_type {
    hd_word type;
    uint64_t freed_types, size;
} hd_known_types[HD_CACHED_TYPES];

void hd_learn_type(struct hd_known_type *known, hd_word type);

/** The bytes in `count` items. The type must be valid unless the count is 0. */
static inline uint64_t hd_mpi_bytes(int64_t count, hd_word argument)
{
    if (count <= 0)
        return 0;
    const hd_word type = hd_handle(argument);
    struct hd_known_type *known = &hd_known_types[hd_place_of_handle(type, HD_CACHED_TYPES)];
    if (HD_RARELY(known->type != type || known->freed_types != HD_LOAD(hd_freed_mpi_types)))
        hd_learn_type(known, type);
    return count * known->size;
}

static inline hd_word hd_handle_in(hd_word array, size_t index)
{
    return hd_mpi_abi.handle_size == sizeof(uint32_t) ? ((const uint32_t *)array)[index]
                                                      : ((const hd_word *)array)[index];
}

static inline int32_t hd_peer(hd_word argument)
{
    const int rank = (int)argument;
    return rank >= 0 ? rank : rank == hd_mpi_abi.any_source ? HD_ANY_PEER : HD_NO_PEER;
}

static HD_ALWAYS_INLINE int64_t hd_count(const struct hd_mpi_call *call, size_t argument)
{
    return call->function.has_large_counts ? (int64_t)call->arguments[argument]
                                           : (int)call->arguments[argument];
}

static HD_ALWAYS_INLINE hd_word *hd_last_argument(struct hd_mpi_call *call, size_t before)
{
    return &call->arguments[call->function.arguments - 1 - before];
}

/** The request that a call has made, or 0 if its form makes none. */
static HD_ALWAYS_INLINE hd_word hd_new_request(struct hd_mpi_call *call)
{
    return call->function.form == HD_MPI_STARTS || call->function.form == HD_MPI_PREPARES
               ? hd_handle_in(*hd_last_argument(call, 0), 0)
               : 0;
}

/** Each runs the call, and adds what it has done. Those of messages.h and completions.h are inline.
 */
typedef void hd_mpi_handler(struct hd_mpi_call *call);
// requests.c
hd_mpi_handler hd_mpi_start, hd_mpi_receive_matched, hd_mpi_cancel, hd_mpi_free_request;
// error_handlers.c
hd_mpi_handler hd_mpi_make_handler;
hd_word hd_make_mpich_handler(hd_word function, hd_word destructor, hd_word state, hd_word handler);
/** It is no public function, so any arguments that it may gain are passed on. */
hd_word hd_make_open_mpi_handler(hd_word kind, hd_word function, hd_word language, hd_word fourth,
                                 hd_word fifth, hd_word sixth);
// types.c
hd_mpi_handler hd_mpi_free_type;
// groups.c
/** For a recording that the program has started itself, perhaps after MPI_Init. */
void hd_catch_up_with_world(struct hd_mpi_call *call);
hd_mpi_handler hd_mpi_init, hd_mpi_finalize, hd_mpi_make_group, hd_mpi_free_group;
// collectives.c
hd_mpi_handler hd_mpi_collective;

#pragma GCC visibility pop
