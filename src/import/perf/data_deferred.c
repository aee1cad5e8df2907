// Since Linux 6.19 a sample may have a cookie in the place of the program's frames. Those follow in
// a record of their own, once the thread leaves the kernel.
#include "import/perf/data.h"

enum { MOST_DEFERRED = 64 << 20, COST_OF_A_SAMPLE = 128 };

bool hd_defer_perf_sample(struct hd_perf_file *file, uint64_t cookie, struct hd_bytes record)
{
    if (file->deferred_size > MOST_DEFERRED)
        return false;
    struct hd_buffer *samples = hd_map_get(&file->deferred, cookie);
    if (!samples && (!(samples = hd_allocate(1, sizeof *samples)) ||
                     !hd_map_set(&file->deferred, cookie, samples))) {
        free(samples);
        return false;
    }
    hd_buffer_append(samples, record.data, record.size);
    file->deferred_size += record.size + COST_OF_A_SAMPLE;
    return true;
}

static void take_samples(struct hd_perf_file *file, struct hd_buffer *samples,
                         struct hd_bytes frames)
{
    struct perf_event_header header;
    for (struct hd_bytes rest = hd_buffer_bytes(samples); rest.size;
         rest = hd_after(rest, header.size)) {
        memcpy(&header, rest.data, sizeof header);
        hd_take_perf_sample(file, (struct hd_bytes){rest.data, header.size}, &frames,
                            &(struct hd_error){0});
        file->deferred_size -= header.size + COST_OF_A_SAMPLE;
    }
    hd_buffer_deinit(samples);
    free(samples);
}

void hd_take_deferred_chain(struct hd_perf_file *file, struct hd_cursor *fields)
{
    const uint64_t cookie = hd_take_integer(fields, 8), count = hd_take_integer(fields, 8);
    const struct hd_bytes frames =
        hd_cursor_take(fields, HD_MIN(count, UINT32_MAX) * sizeof count, "a call chain");
    struct hd_buffer *samples = hd_map_get(&file->deferred, cookie);
    if (!samples || !hd_cursor_ok(fields))
        return;
    hd_map_remove(&file->deferred, cookie);
    take_samples(file, samples, frames);
}

void hd_end_deferred_samples(struct hd_perf_file *file)
{
    for (uint32_t place = 0; place < file->deferred.size; place++)
        if (hd_map_at(&file->deferred, place))
            take_samples(file, hd_map_at(&file->deferred, place), (struct hd_bytes){"", 0});
    hd_map_deinit(&file->deferred);
}
