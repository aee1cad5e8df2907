// Leads the callers of a function to our wrapper, and starts the probe.
#include "probe/loaded/walk.h"
#include "probe/resources/resources.h"

struct search {
    const char *name, *const *beginnings;
    struct hd_object *found;
};

struct hooks {
    const struct hd_hook *at;
    size_t count;
    hd_word lowest, highest;
};

/** By hand: a sanitizer's own string functions may not be ready to run. */
static bool is_named(const char *path, const char *beginning)
{
    for (const char *at = path; *at; at++)
        path = *at == '/' ? at + 1 : path;
    while (*beginning && *path == *beginning)
        path++, beginning++;
    return !*beginning;
}

static bool is_definer(const struct hd_object *object, void *state)
{
    const struct search *search = state;
    *search->found = *object;
    return (!search->beginnings || is_named(object->path, search->beginnings[0]) ||
            is_named(object->path, search->beginnings[1])) &&
           hd_object_symbol(object, search->name);
}

bool hd_find_definer(const char *name, const char *const beginnings[2], struct hd_object *found)
{
    return hd_find_object(is_definer, &(struct search){name, beginnings, found});
}

bool hd_install_hook(const struct hd_object *object, struct hd_hook *hook)
{
    ElfW(Sym) *symbol = hd_object_symbol(object, hook->name);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return false;
    hook->original = object->base + symbol->st_value;
    if (!hd_overwrite(object, &symbol->st_value, hook->wrapper - object->base))
        hook->original = 0;
    return hook->original != 0;
}

static bool rebind(const struct hd_object *object, const char *name, uintptr_t *word, void *state)
{
    const struct hooks *hooks = state;
    if (!*name || *word < hooks->lowest || *word > hooks->highest)
        return false;
    for (const struct hd_hook *hook = hooks->at; hook < hooks->at + hooks->count; hook++)
        if (*word == hook->original)
            hd_overwrite(object, word, hook->wrapper);
    return false;
}

static bool rebind_object(const struct hd_object *object, void *state)
{
    return hd_find_reference(object, state, rebind);
}

void hd_rebind_hooks(const struct hd_hook *at, size_t count)
{
    struct hooks hooks = {at, count, UINTPTR_MAX, 0};
    for (const struct hd_hook *hook = at; hook < at + count; hook++) {
        hooks.lowest =
            hook->original && hook->original < hooks.lowest ? hook->original : hooks.lowest;
        hooks.highest = hook->original > hooks.highest ? hook->original : hooks.highest;
    }
    hd_find_object(rebind_object, &hooks);
}

void hd_tell_unwatched(const char *message)
{
    hd_post(HD_EVENT_UNWATCHED, message, strlen(message));
}

__attribute__((constructor)) void heddle_probe_code_changed(void)
{
    static bool has_begun;
    HD_KEEP_ERRNO;
    const struct hd_control *control = environ ? heddle_probe_control() : NULL;
    if (!control || !control->watched || !hd_note_loaded_code())
        return;
    // Without perf_event, the code of a chain may be gone before the collector has heard of it.
    const uint64_t own_code = (uintptr_t)hd_tell_unwatched;
    if (control->lacks_perf && hd_post(HD_EVENT_MAPS, &own_code, sizeof own_code))
        heddle_probe_drain();
    if (__atomic_exchange_n(&has_begun, true, __ATOMIC_SEQ_CST))
        return;
    if (control->watched & HD_WATCHES_HEAP)
        hd_watch_heap(control);
    if (control->watched & HD_WATCHES_IO)
        hd_watch_io(control);
}
