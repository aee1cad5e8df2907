// What the sources of tasks share: their beginning, and their ids.
#include "probe/cpu.h"
#include "probe/state.h"

/** The rest of a block is slack, for signal handlers that come before the next one is taken. */
enum { USABLE_IDS = HD_TASK_ID_BLOCK - 32, FIRST_USABLE_ID = 32 };

void heddle_probe_begin_tasks(enum hd_task_source source)
{
    static void *cache;
    void (*shared)(enum hd_task_source) = hd_find_shared(&cache, "heddle_probe_begin_tasks");
    if (shared)
        shared(source);
    else if (heddle_probe_control()) // It may attach, and so set the time.
        hd_post(HD_EVENT_TASKS_BEGIN, &(struct hd_tasks_begin){source, HD_LOAD(hd_program_began)},
                sizeof(struct hd_tasks_begin));
}

static __attribute__((noinline)) uint64_t id_from_new_block(void)
{
    static void *cache;
    uint64_t (*shared)(void) = hd_find_shared(&cache, "heddle_probe_task_id");
    if (shared)
        return shared();
    struct hd_control *control = heddle_probe_control();
    if (!control)
        return 0;
    const uint64_t id =
        HD_INCREASE(control->task_ids, HD_TASK_ID_BLOCK) - HD_TASK_ID_BLOCK + FIRST_USABLE_ID;
    hd_thread.next_task_id = id + 1;
    return hd_word_id(id);
}

uint64_t heddle_probe_task_id(void)
{
    // A forked child must not go on in its parent's block. It lacks a claim until its first event,
    // which also drops the block.
    const bool owns_block = hd_thread.next_task_id && hd_thread_has_claimed();
    const uint64_t id = owns_block ? hd_advance_head(&hd_thread.next_task_id, 1) : 0;
    return id % HD_TASK_ID_BLOCK - FIRST_USABLE_ID < USABLE_IDS - FIRST_USABLE_ID
               ? hd_word_id(id)
               : id_from_new_block();
}
