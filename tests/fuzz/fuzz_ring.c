// The collector, on rings that a program has scribbled over. What it writes must still be readable.
//
// The input fills the slots of two rings in turn. Only lap tags and times are made plausible. Its
// size chooses whether calls are traced, whether it is a flight recording, and whether it is about
// tasks or about MPI.
#include "../memory_file.h"
#include "collect/collector.h"
#include "fuzzing.h"
#include "store/comm_graph.h"
#include "store/task_graph.h"
#include "wire/mpi.h"
#include "wire/tasks.h"
#include "wire/ticks.h"

/** With few ids, so that events meet. */
static void make_task_event(struct hd_slot *slot)
{
    enum { IDS = 5, KINDS = HD_EVENT_LAST_TASK_WORDS - HD_EVENT_FIRST_TASK_WORDS + 1 };
    if (hd_header_kind(slot->header) < 0x40)
        return;
    slot->header = HD_TAG_BIT | (HD_EVENT_FIRST_TASK_WORDS + hd_header_kind(slot->header) % KINDS)
                                    << 8;
    slot->name[0] = hd_task_word((uint8_t)slot->name[0] % IDS,
                                 hd_word_detail(slot->name[0]) % HD_CONSTRUCT_COUNT);
    slot->name[1] = (uint8_t)slot->name[1] % IDS;
}

/** With one operation, in the slot that follows, and few handles and ranks. */
static void make_mpi_event(struct hd_slot *slot)
{
    enum { FEW = 4, KINDS = HD_EVENT_MPI_POLL - HD_EVENT_FIRST_MPI + 1 };
    uint8_t choices[sizeof *slot];
    memcpy(choices, slot + 1, sizeof choices);
    const struct hd_packed_operation operation = hd_pack_operation((struct hd_mpi_operation){
        choices[0] % FEW, choices[1] % FEW, choices[2] % (2 * FEW) + HD_NO_PEER,
        choices[3] % (2 * FEW) + HD_ANY_TAG, choices[4], choices[5] % (HD_OPERATION_WORLD + 1)});
    const struct hd_mpi_head head = {
        choices[6] % FEW, (choices[7] | choices[8] << 8) % HD_MPI_FUNCTION_COUNT, choices[9] % 2};
    slot->header = HD_TAG_BIT | (HD_EVENT_FIRST_MPI + hd_header_kind(slot->header) % KINDS) << 8;
    slot->name[0] = sizeof head + sizeof operation;
    memcpy(&slot->data, &head, sizeof head);
    memcpy(slot + 1, &operation, sizeof operation);
}

enum theme { TASKS, MPI, ANYTHING };

static void fill_ring(struct hd_collector *collector, uint32_t index, const uint8_t *data,
                      size_t size, enum theme theme)
{
    struct hd_ring *ring = collector->rings.pools.at[0][index].reader.ring;
    ring->image = 1;
    ring->pid = INT32_MAX; // No process has these, so the threads count as dead.
    ring->tid = INT32_MAX - (int32_t)index;
    ring->claim_ticks = hd_ticks(collector->timebase.uses_cpu_ticks);
    ring->head = size / sizeof(struct hd_slot);
    memcpy(ring->slots, data, size);
    for (size_t i = 0; i < ring->head; i++) {
        const bool is_mpi =
            theme == MPI && i + 1 < ring->head && hd_header_kind(ring->slots[i].header) >= 0x20;
        if (is_mpi)
            make_mpi_event(&ring->slots[i]);
        else if (theme == TASKS)
            make_task_event(&ring->slots[i]);
        ring->slots[i].header |= ring->slots[i].header & 1 ? 0 : HD_TAG_BIT;
        ring->slots[i].ticks = ring->slots[i].ticks >> 56 == 0xff
                                   ? ring->slots[i].ticks
                                   : ring->claim_ticks + (uint8_t)ring->slots[i].ticks;
        i += is_mpi;
    }
    collector->rings.control->ring_states[index] = HD_RING_IN_USE;
    collector->rings.control->claims++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct memory_file file = memory_file_of(NULL, 0);
    const struct hd_record_options options = {.hz = 1000,
                                              .timeline_size = 1 << 20,
                                              .traces_calls = size % 2,
                                              .keep_last = size % 3 ? 0 : HD_LEAST_KEPT,
                                              .most_snapshots = 3};
    struct hd_collector collector = {.options = &options, .sampler = HD_SAMPLER_TIMER};
    hd_timebase_init(&collector.timebase);
    if (!hd_collector_init(&collector, file.fd, 1, &(struct hd_error){0}))
        abort();
    const enum theme theme = size % 5 / 2;
    const size_t first = HD_MIN(size, 1024);
    fill_ring(&collector, 0, data, first, theme);
    fill_ring(&collector, 1, data + first, HD_MIN(size - first, 1 << 20), theme);
    hd_collect(&collector, 0);
    hd_end_all_processes(&collector, hd_collect(&collector, 0));
    hd_collector_flush(&collector, collector.now);
    if (options.keep_last)
        hd_save_snapshot(&collector, 0, collector.now, hd_bytes_of("end"));
    hd_builder_finish(collector.builder);
    hd_collector_deinit(&collector);

    HD_AUTO_RUN struct hd_run run;
    hd_run_init(&run);
    hd_run_add_input(&run, file.path);
    hd_run_scan(&run, &(struct hd_scan){.range = HD_WHOLE_RUN, .replays_all = true});
    hd_check_task_steps(&run);
    hd_check_comm_steps(&run);
    // One in the file and without a time was found by the reader, and not told by the collector.
    for (size_t id = 1; id < run.problems.count; id++)
        if (run.problems.at[id].file && run.problems.at[id].time == HD_NO_TIME &&
            run.problems.at[id].severity == HD_ERROR)
            abort();
    close(file.fd);
    return 0;
}
