// The probe and the collector in one process, under ThreadSanitizer: threads that come and go fill
// small rings with events of every size.
#include "../memory_file.h"
#include "../unit/testing.h"
#include "collect/collector.h"
#include "probe/state.h"
#include "store/scan.h"

#include <heddle.h>

enum { WRITERS = 3, GENERATIONS = 6, VISITS = 20000, MOST_SEGMENTS = 64 };

static const char *const names[] = {
    "short", "a name that takes two slots",
    "a name that is too long even for two slots, and so takes the general way"};

// The sanitizer goes by addresses, so both sides must see a segment at the same one.
static struct {
    int id;
    void *address;
} segments[MOST_SEGMENTS];
static int segment_count;

void *__real_shmat(int id, const void *address, int flags);
void *__wrap_shmat(int id, const void *address, int flags);
const char *__tsan_default_suppressions(void);
long __real_syscall(long number, ...);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f);

void *__wrap_shmat(int id, const void *address, int flags)
{
    assert_true(segment_count < MOST_SEGMENTS);
    segments[segment_count].id = id;
    return segments[segment_count++].address = __real_shmat(id, address, flags);
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    for (int i = 0; number == SYS_shmat; i++)
        if (segments[i].id == (int)a)
            return (long)segments[i].address;
    return number == SYS_shmdt ? 0 : __real_syscall(number, a, b, c, d, e, f);
}

/** It cannot know that the lifeline of a dead thread is wiped with the rest of its ring. */
const char *__tsan_default_suppressions(void) { return "mutex:hold_lifeline"; }

static void *visit(void *unused)
{
    for (int i = 0; i < VISITS; i++) {
        const char *name = names[i / 100 % HD_COUNT(names)];
        heddle_begin(name);
        if (i % 1000 == 0)
            heddle_counter("step", i);
        heddle_end(name);
    }
    return unused;
}

static void *run_writers(void *has_ended)
{
    for (int generation = 0; generation < GENERATIONS; generation++) {
        pthread_t writers[WRITERS];
        for (int i = 0; i < WRITERS; i++)
            if (pthread_create(&writers[i], NULL, visit, NULL) != 0)
                abort();
        for (int i = 0; i < WRITERS; i++)
            pthread_join(writers[i], NULL);
    }
    HD_STORE(*(bool *)has_ended, true);
    return NULL;
}

static void record(int fd)
{
    const struct hd_record_options options = {.hz = 1000, .timeline_size = 1 << 20};
    struct hd_collector collector = {.options = &options, .sampler = HD_SAMPLER_TIMER};
    setenv("HEDDLE_RING_SIZE", "1", 1);
    hd_timebase_init(&collector.timebase);
    assert_true(hd_collector_init(&collector, fd, 1, &(struct hd_error){0}));
    HD_AUTO_FREE char *name =
        hd_format("%d:%ju", collector.rings.segment, (uintmax_t)collector.rings.cookie);
    assert_true(hd_attach(name));

    bool has_ended = false;
    pthread_t program;
    assert_int_equal(pthread_create(&program, NULL, run_writers, &has_ended), 0);
    while (!HD_LOAD(has_ended))
        hd_collect(&collector, 0);
    pthread_join(program, NULL);
    hd_collect(&collector, 0);
    hd_end_all_processes(&collector, hd_collect(&collector, 0));
    hd_collector_flush(&collector, collector.now);
    hd_builder_finish(collector.builder);
    hd_collector_deinit(&collector);
}

struct tally {
    struct hd_run *run;
    int64_t visits;
};

static void count_visits(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct tally *tally = state;
    const struct hd_run *run = tally->run;
    if (!context->span)
        return;
    const uint32_t function =
        hd_run_frames(run, run->paths.at[context->span].location).at->function;
    if (strcmp(hd_run_text(run, run->functions.at[function].name), HD_OVERHEAD_NAME) != 0)
        tally->visits += amount.count;
}

TEST(every_event_arrives_without_a_race)
{
    const struct memory_file file = memory_file_of(NULL, 0);
    record(file.fd);
    HD_AUTO_RUN struct hd_run run;
    assert_true(hd_run_init(&run));
    hd_run_add_input(&run, file.path);
    struct tally tally = {&run, 0};
    hd_run_scan(&run, &(struct hd_scan){
                          .range = HD_WHOLE_RUN, .take_amount = count_visits, .state = &tally});
    assert_false(hd_run_has_errors(&run));
    assert_int_equal(tally.visits, GENERATIONS * WRITERS * VISITS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_event_arrives_without_a_race)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
