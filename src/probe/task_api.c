// The functions of heddle.h that describe tasks.
#include "probe/state.h"
#include "probe/text.h"

#define HEDDLE_LIBRARY_ // The functions themselves, not their guards.
#include <heddle.h>

static void begin_once(void)
{
    static bool has_begun;
    if (HD_LOAD(has_begun))
        return;
    hd_start_if_asked();
    heddle_probe_begin_tasks(HD_TASKS_OF_API);
    HD_STORE(has_begun, true);
}

heddle_task heddle_task_create_at(heddle_task parent, const char *label, const char *file, int line)
{
    begin_once();
    const struct hd_piece name = hd_text_piece(label), path = hd_text_piece(file ? file : "");
    const struct hd_reservation reservation = heddle_probe_reserve(
        HD_EVENT_API_CREATE, sizeof(struct hd_task_made) + name.size + path.size);
    const struct hd_task_made made = {heddle_probe_task_id(), parent, line > 0 ? line : 0};
    if (reservation.slot) {
        char *data = hd_slot_data(reservation.slot);
        memcpy(data, &made, sizeof made);
        memcpy(data + sizeof made, name.bytes, name.size);
        memcpy(data + sizeof made + name.size, path.bytes, path.size);
        reservation.slot->split = sizeof made + name.size;
        hd_commit(reservation, __builtin_dwarf_cfa());
    }
    return made.id;
}

static void post(enum hd_event_kind kind, heddle_task task, unsigned detail, heddle_task other)
{
    begin_once();
    heddle_probe_post(kind, hd_task_word(hd_word_id(task), detail), hd_word_id(other));
}

void heddle_task_start(heddle_task task) { post(HD_EVENT_API_START, task, 0, 0); }
void heddle_task_suspend(heddle_task task) { post(HD_EVENT_API_STOP, task, HD_SWITCH_SUSPENDS, 0); }
void heddle_task_end(heddle_task task) { post(HD_EVENT_API_STOP, task, HD_SWITCH_ENDS, 0); }

void heddle_task_depend(heddle_task task, heddle_task before)
{
    post(HD_EVENT_API_DEPEND, task, 0, before);
}

void heddle_task_wait_begin(heddle_task task, enum heddle_awaited awaited)
{
    post(HD_EVENT_API_WAIT, task,
         awaited == HEDDLE_CHILDREN ? HD_CONSTRUCT_TASKWAIT : HD_CONSTRUCT_DESCENDANTS, 0);
}

void heddle_task_wait_end(heddle_task task) { post(HD_EVENT_API_WAKE, task, 0, 0); }

void heddle_task_wait(heddle_task task, enum heddle_awaited awaited)
{
    heddle_task_wait_begin(task, awaited);
    heddle_task_wait_end(task);
}

void heddle_phase(const char *name)
{
    begin_once();
    const struct hd_piece text = hd_text_piece(name ? name : "");
    hd_post(name ? HD_EVENT_PHASE : HD_EVENT_PHASE_END, text.bytes, text.size);
}
