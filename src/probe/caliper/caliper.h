// caliper.h: what the files of the stand-in for Caliper share.
//
// Regions, labels and metadata go straight to the core probe. What is kept here only answers the
// program's questions, and brings a recording that starts late up to date.
#pragma once
#include "probe/probe.h"

#pragma GCC visibility push(default)
#include <caliper/cali-manager.h>
#include <caliper/cali-mpi.h>
#include <caliper/cali.h>
#include <caliper/cali_datatracker.h>
#pragma GCC visibility pop

#define HD_UNUSED __attribute__((unused))

// texts.c: copies that last, made without a lock.
struct hd_cali_text {
    uint32_t attribute; // The one of this name, or 0.
    uint32_t announced; // The attribute that the collector knows a region of this name to have.
    uint32_t size;
    char at[];
};

enum hd_cali_keeping { HD_CALI_FIND, HD_CALI_KEEP_VALUE, HD_CALI_KEEP_NAME };
/** NULL if it is not found, or there is no room. Values leave some room for names. */
struct hd_cali_text *hd_cali_keep(const char *text, size_t size, enum hd_cali_keeping keeping);

// variants.c
enum { HD_CALI_SPELLING = 256 };
/** The value as text, which may lie in `room`. */
const char *hd_cali_spell(cali_variant_t value, char room[HD_CALI_SPELLING]);
/** One whose text, if it has any, lasts. */
cali_variant_t hd_cali_lasting(cali_variant_t value);

// attributes.c
enum { HD_CALI_REGION = 12, HD_CALI_LOOP, HD_CALI_PHASE, HD_CALI_COMM_REGION, HD_CALI_FIRST_FREE };

struct hd_cali_attribute {
    const char *name;
    cali_attr_type type; // CALI_TYPE_INV for an Annotation without a value so far.
    int properties;
    cali_variant_t shared_value; // If it is GLOBAL, or has the process as its scope.
};

/** NULL if there is none of that id. */
struct hd_cali_attribute *hd_cali_attribute(cali_id_t id);
/** Tells the collector of all GLOBAL ones. */
void hd_cali_repeat_globals(void);

// context.c: what this thread has open.
void hd_cali_begin(cali_id_t id, cali_variant_t value);
void hd_cali_set(cali_id_t id, cali_variant_t value);
void hd_cali_repeat_context(void);

// start.c
extern bool hd_cali_has_started;
/** Acts on CALI_CONFIG, once. A manager's configs, unless they are "", start a recording too. */
void hd_cali_start(const char *configs, const char *defaults);
static inline void hd_cali_start_once(void)
{
    if (__builtin_expect(!HD_LOAD(hd_cali_has_started), 0))
        hd_cali_start("", "");
}

void hd_cali_say(const char *message);
/** Says once that heddle does not act on something. */
#define HD_CALI_DECLINE(what)                                             \
    do {                                                                  \
        static bool is_said_;                                             \
        if (!__atomic_exchange_n(&is_said_, true, __ATOMIC_RELAXED))      \
            hd_cali_say("heddle: " what " accepted, but not acted on\n"); \
    } while (0)

// manager.c
/** `reply` has room for HD_LONGEST_REPLY, and stays empty if nothing is wrong. */
void hd_cali_check(const char *configs, char *reply);
