// A tool for Kokkos: its kernels, regions and copies become regions, and its allocations counters.
#include "probe/probe.h"

#include <heddle.h>

struct space {
    char name[64];
};

enum { LONGEST_TEXT = 512, MOST_SPACES = 8 };

struct text {
    char at[LONGEST_TEXT];
};

static const char *join(struct text *text, const char *const *parts)
{
    size_t size = 0;
    for (; *parts; parts++)
        for (const char *next = *parts; *next && size + 1 < sizeof text->at; next++)
            text->at[size++] = *next;
    text->at[size] = '\0';
    return text->at;
}
#define JOIN(text, ...) join(text, (const char *[]){__VA_ARGS__, NULL})

#define CALLBACK(name, ...)                     \
    HD_EXPORT void kokkosp_##name(__VA_ARGS__); \
    void kokkosp_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

static void end(void)
{
    if (heddle_recording_)
        heddle_probe_post(HD_EVENT_END_INNERMOST, 0, 0);
}

#define KERNEL(kind)                                                                        \
    CALLBACK(begin_parallel_##kind, const char *name, UNUSED uint32_t device, uint64_t *id) \
    {                                                                                       \
        *id = 0;                                                                            \
        heddle_begin(name);                                                                 \
    }                                                                                       \
    CALLBACK(end_parallel_##kind, UNUSED uint64_t id) { end(); }
KERNEL(for)
KERNEL(reduce)
KERNEL(scan)

CALLBACK(push_profile_region, const char *name) { heddle_begin(name); }
CALLBACK(pop_profile_region, void) { end(); }
CALLBACK(profile_event, const char *name) { heddle_mark(name); }
CALLBACK(declare_metadata, const char *key, const char *value) { heddle_metadata(key, value); }

CALLBACK(begin_deep_copy, UNUSED struct space target_space, const char *target,
         UNUSED const void *to, UNUSED struct space source_space, const char *source,
         UNUSED const void *from, uint64_t size)
{
    struct text name;
    heddle_begin(JOIN(&name, "copy ", source, " to ", target));
    heddle_counter(JOIN(&name, "bytes copied from ", source, " to ", target), (double)size);
}

CALLBACK(end_deep_copy, void) { end(); }

static void count_held(const struct space *space, int64_t change)
{
    static struct {
        uint64_t key;
        int64_t bytes;
    } spaces[MOST_SPACES];
    uint64_t key = 1;
    for (const char *next = space->name; *next; next++)
        key = key * 257 + (unsigned char)*next;
    for (int i = 0; i < MOST_SPACES; i++) {
        if (__sync_bool_compare_and_swap(&spaces[i].key, 0, key) || HD_LOAD(spaces[i].key) == key) {
            struct text name;
            heddle_counter(JOIN(&name, "bytes held in ", space->name),
                           (double)HD_INCREASE(spaces[i].bytes, change));
            return;
        }
    }
}

CALLBACK(allocate_data, struct space space, const char *label, UNUSED const void *block,
         uint64_t size)
{
    struct text name;
    heddle_counter(JOIN(&name, "bytes allocated for ", label, " in ", space.name), (double)size);
    count_held(&space, (int64_t)size);
}

CALLBACK(deallocate_data, struct space space, UNUSED const char *label, UNUSED const void *block,
         uint64_t size)
{
    count_held(&space, -(int64_t)size);
}
