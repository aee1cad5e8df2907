// Any steps of tasks, in any order, and all that reads their graph. Each step is five bytes.
#include "../memory_file.h"
#include "analyze/views.h"
#include "export/formats.h"
#include "fuzzing.h"
#include "store/builder.h"

enum { STEP_SIZE = 5, IDS = 12, SITES = 8, TRACKS = 3 };

static void record(int fd, const uint8_t *data, size_t size)
{
    struct hd_builder *builder = hd_builder_create(fd, (struct hd_file_header){0}, UINT64_MAX);
    for (int i = 0; i < TRACKS; i++)
        hd_builder_add_track(builder, HD_TRACK_THREAD, 0, i, 0);
    for (int i = 1; i < SITES; i++)
        hd_builder_named_location(builder, HD_FUNCTION_TASK + i % 3,
                                  i == 1 ? hd_bytes_of(HD_SERIAL_NAME)
                                         : (struct hd_bytes){&"abcdefgh"[i], 1});
    int64_t time = 0;
    for (; size >= STEP_SIZE; data += STEP_SIZE, size -= STEP_SIZE) {
        time += data[4] == 0xff ? INT64_C(1) << 50 : data[4] * 100000 - 2000000;
        hd_log_task_step(hd_builder_task_log(builder),
                         (struct hd_task_step){1 + data[0] % HD_TASK_GAP,
                                               1 + data[0] / HD_TASK_GAP % TRACKS, time,
                                               data[1] % IDS, data[2] % IDS, data[3] % SITES,
                                               data[3] / SITES % HD_DEPENDENCE_COUNT});
    }
    hd_builder_flush(builder, time);
    hd_builder_finish(builder);
    hd_builder_destroy(builder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    const struct memory_file file = memory_file_of(NULL, 0);
    record(file.fd, data, size);
    struct hd_query query = HD_EMPTY_QUERY;
    query.shows_runtime = true;
    query.folding = size % STEP_SIZE == 1 ? HD_FOLD : HD_FOLD_IF_LARGE;
    query.subtree = size % STEP_SIZE == 2;
    query.range = size % STEP_SIZE == 3 ? (struct hd_range){30000000, 200000000} : HD_WHOLE_RUN;
    HD_AUTO_RUN struct hd_run run;
    hd_run_init(&run);
    hd_run_add_input(&run, file.path);
    for (const struct hd_view *view = hd_views; view->name; view++) {
        HD_AUTO_TABLE struct hd_table table = {0};
        view->compute(&run, &query, &table, &(struct hd_error){0});
    }
    hd_export_dot(&run, &query, nowhere, &(struct hd_error){0});
    hd_export_perfetto(&run, &query, nowhere, &(struct hd_error){0});
    if (size % STEP_SIZE == 4)
        hd_export_sqlite(&run, &query, nowhere, &(struct hd_error){0});
    close(file.fd);
    return 0;
}
