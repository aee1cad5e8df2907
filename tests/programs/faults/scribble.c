// scribble SEED: writes events of every sort, and rubbish over the memory that it shares with the
// collector. The probe trusts that memory, so the program may well die of this.
#define _GNU_SOURCE
#include "wire/control.h"

#include <heddle.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 8, ROUNDS = 150, SECONDS_IF_STUCK = 2 };

static struct segment {
    char *start;
    size_t size;
} segments[MOST_SEGMENTS];
static size_t segment_count;

static void find_segments(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[500], *rest; maps && fgets(line, sizeof line, maps);) {
        const uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
        if (strstr(line, "/SYSV") && segment_count < MOST_SEGMENTS)
            segments[segment_count++] = (struct segment){(char *)start, end - start};
    }
    if (!maps || !segment_count)
        exit(3);
    fclose(maps);
}

static uint64_t any_word(void)
{
    return (uint64_t)random() << 40 ^ (uint64_t)random() << 20 ^ random();
}

/** Small changes and extremes get further than noise does. */
static void spoil(char *start, size_t size)
{
    uint64_t *word = (uint64_t *)start + random() % (size / sizeof *word);
    const uint64_t values[] = {any_word(),
                               *word ^ 1ull << random() % 64,
                               *word + random() % 99,
                               *word ^ (uint64_t)(random() % 256) << 8,
                               UINT64_MAX,
                               INT64_MAX,
                               0};
    *word = values[random() % (sizeof values / sizeof *values)];
}

static void spoil_somewhere(unsigned places)
{
    const struct segment *segment = &segments[random() % segment_count];
    if (segment->size < sizeof(struct hd_ring)) {
        if (places & 1)
            spoil(segment->start, offsetof(struct hd_control, pool_segments));
        if (places & 2) {
            struct hd_control *control = (struct hd_control *)segment->start;
            control->ring_states[random() % HD_POOL_RINGS] = random() % 4;
            control->claims++;
            spoil((char *)&control->has_lost_calls,
                  offsetof(struct hd_control, run_folder) -
                      offsetof(struct hd_control, has_lost_calls));
        }
        return;
    }
    struct hd_ring *ring =
        (struct hd_ring *)segment->start + (random() % 2 ? 0 : random() % HD_POOL_RINGS);
    if (places & 4)
        spoil((char *)ring, offsetof(struct hd_ring, answer));
    for (int i = 0; places & 8 && i < 20; i++)
        spoil((char *)hd_ring_slot(ring, ring->head - 1 - random() % 60), sizeof(struct hd_slot));
}

static void write_events(void)
{
    HEDDLE_SCOPE("a region whose name takes more than the two slots of a wide one");
    heddle_label("key", "value");
    for (int i = 0; i < 5; i++) {
        HEDDLE_SCOPE("step");
        const heddle_task task = heddle_task_create(0, "task");
        heddle_task_start(task);
        heddle_counter("counter", i);
        heddle_mark("mark");
        void *volatile block = malloc(100);
        free(block);
        heddle_task_end(task);
    }
    heddle_metadata("key", "value");
}

int main(int argc, char **argv)
{
    srandom(argc > 1 ? strtoul(argv[1], NULL, 10) : 0);
    timer_t timer; // Not an alarm: the probe blocks signals while it waits.
    if (timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer) != 0)
        return 3;
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = SECONDS_IF_STUCK}, NULL);
    HEDDLE_SCOPE("before");
    find_segments();
    puts("scribbling");
    fflush(stdout);
    const unsigned places = 1 + random() % 15;
    for (int round = 0; round < ROUNDS; round++) {
        write_events();
        spoil_somewhere(places);
        if (round % 10 == 0)
            usleep(3000);
    }
    return 0;
}
