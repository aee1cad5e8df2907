// The calls that are accepted, but not acted on.
#include "probe/caliper/mangling.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the signatures are Caliper's.

static void decline_channels(void)
{
    HD_CALI_DECLINE("Caliper's channels, for which a ConfigManager can stand in, are");
}

// With nothing configured, Caliper does nothing for the rest either.
static void decline_snapshots(void)
{
    if (heddle_probe_control())
        HD_CALI_DECLINE("Caliper's snapshots are");
}

static void decline_tracking(void)
{
    if (heddle_probe_control())
        HD_CALI_DECLINE("the calls of Caliper's data tracker are");
}

void cali_flush(int options)
{
    if (heddle_probe_control())
        HD_CALI_DECLINE("reports come at the end, so cali_flush is");
}

cali_configset_t cali_create_configset(const char *pairs[][2])
{
    static char nothing;
    return (cali_configset_t)&nothing;
}

void cali_configset_set(cali_configset_t set, const char *key, const char *value) {}
void cali_delete_configset(cali_configset_t set) {}

cali_id_t cali_create_channel(const char *name, int flags, cali_configset_t set)
{
    decline_channels();
    return 0;
}

void cali_delete_channel(cali_id_t channel) {}
void cali_activate_channel(cali_id_t channel) { decline_channels(); }
void cali_deactivate_channel(cali_id_t channel) { decline_channels(); }
int cali_channel_is_active(cali_id_t channel) { return 0; }
void cali_channel_flush(cali_id_t channel, int options) { decline_channels(); }
cali_variant_t cali_channel_get(cali_id_t channel, cali_id_t id) { return cali_get(id); }

void cali_push_snapshot(int scope, int count, const cali_id_t ids[], const cali_variant_t values[])
{
    decline_snapshots();
}
void cali_channel_push_snapshot(cali_id_t channel, int scope, int count, const cali_id_t ids[],
                                const cali_variant_t values[])
{
    decline_snapshots();
}

size_t cali_channel_pull_snapshot(cali_id_t channel, int scope, size_t room, unsigned char *bytes)
{
    decline_snapshots();
    return 0;
}

void cali_unpack_snapshot(const unsigned char *bytes, size_t *taken, cali_entry_proc_fn take,
                          void *state)
{
}

void cali_find_all_in_snapshot(const unsigned char *bytes, cali_id_t id, size_t *taken,
                               cali_entry_proc_fn take, void *state)
{
}

cali_variant_t cali_find_first_in_snapshot(const unsigned char *bytes, cali_id_t id, size_t *taken)
{
    return cali_make_empty_variant();
}

/** The event is two words, as a variant is. */
static cali_variant_t begin_event(const char *message)
{
    if (heddle_probe_control())
        HD_CALI_DECLINE("Caliper's asynchronous events are");
    return cali_make_empty_variant();
}
static void end_event(void *self) {}
HD_CXX_NAME(begin_event, "_ZN4cali15TimedAsyncEvent5beginEPKc");
HD_CXX_NAME(end_event, "_ZN4cali15TimedAsyncEvent3endEv");

void cali_datatracker_track(const void *block, const char *label, size_t size)
{
    decline_tracking();
}
void cali_datatracker_track_dimensional(const void *block, const char *label, size_t item_size,
                                        const size_t *extents, size_t rank)
{
    decline_tracking();
}
void cali_datatracker_untrack(const void *block) {}

// Of older releases. The program relies on the memory.
HD_EXPORT void *cali_datatracker_allocate(const char *label, size_t size);
HD_EXPORT void *cali_datatracker_allocate_dimensional(const char *label, size_t item_size,
                                                      const size_t *extents, size_t rank);
HD_EXPORT void cali_datatracker_free(void *block);
HD_EXPORT size_t cali_pull_snapshot(int scope, size_t room, unsigned char *bytes);

void *cali_datatracker_allocate(const char *label, size_t size)
{
    decline_tracking();
    return malloc(size);
}

void *cali_datatracker_allocate_dimensional(const char *label, size_t item_size,
                                            const size_t *extents, size_t rank)
{
    while (rank--)
        item_size *= extents[rank];
    return cali_datatracker_allocate(label, item_size);
}

void cali_datatracker_free(void *block) { free(block); }

size_t cali_pull_snapshot(int scope, size_t room, unsigned char *bytes)
{
    return cali_channel_pull_snapshot(0, scope, room, bytes);
}

void cali_ConfigManager_add_config_spec(cali_ConfigManager *manager, const char *json)
{
    HD_CALI_DECLINE("specs of new configs are");
}
void cali_ConfigManager_add_option_spec(cali_ConfigManager *manager, const char *json)
{
    HD_CALI_DECLINE("specs of new options are");
}
// NOLINTEND(misc-unused-parameters)
