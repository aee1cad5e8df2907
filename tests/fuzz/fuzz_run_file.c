// The reader of run files, and every view, renderer and exporter after it.
//
// Checksums would stop nearly every input at the door, so the input is cut into payloads at each
// "\xff\xfe", and those are packed as a collector would. Its first byte chooses the rest.
#include "../memory_file.h"
#include "fuzzing.h"
#include "showing.h"
#include "store/builder.h"
#include "store/chunk_writer.h"

enum { AS_IT_IS = 1, WITH_RANGE = 2, WITH_SPLITS = 4, WITH_FILTERS = 8, WITH_DEFINITIONS = 16 };

/** A few of everything, so that small numbers in the input are ids that exist. */
static void define_basics(int fd)
{
    struct hd_builder *builder = hd_builder_create(fd, (struct hd_file_header){0}, UINT64_MAX);
    for (uint32_t kind = HD_TRACK_RANK; kind <= HD_TRACK_CHANNEL; kind++)
        hd_builder_add_track(builder, kind, HD_MIN(kind, HD_TRACK_THREAD), kind, 0);
    hd_builder_metric(builder, hd_bytes_of(HD_TIME_METRIC), "ns", HD_METRIC_MEASURED);
    hd_builder_metric(builder, hd_bytes_of(HD_CPU_METRIC), "ns", HD_METRIC_SAMPLED);
    hd_builder_relabel(builder, 0, hd_bytes_of("a"), &(struct hd_bytes){"b", 1});
    hd_builder_synthetic_path(builder, 0, HD_OVERHEAD_NAME);
    for (uint32_t i = 0; i < 8; i++)
        hd_builder_path(builder, i / 2 * 2,
                        hd_builder_named_location(builder, i, (struct hd_bytes){&"abc"[i % 3], 1}));
    hd_builder_path(builder, 1,
                    hd_builder_named_location(builder, HD_FUNCTION_MPI, hd_bytes_of("MPI_Recv")));
    hd_builder_flush_definitions(builder);
    hd_builder_destroy(builder);
}

static void pack(int fd, const uint8_t *data, size_t size, bool with_definitions)
{
    enum { KINDS = HD_CHUNK_GRAPH };
    struct hd_chunk_writer writer;
    hd_chunk_writer_init(&writer, fd, (struct hd_file_header){0});
    if (with_definitions && lseek(fd, 0, SEEK_SET) == 0)
        define_basics(fd);
    for (int64_t index = 0; size && index < 3 * KINDS; index++) {
        const uint8_t *mark = memmem(data, size, "\xff\xfe", 2);
        const size_t length = mark ? (size_t)(mark - data) : size, taken = mark ? length + 2 : size;
        hd_chunk_pack(&writer,
                      with_definitions ? KINDS - index % KINDS
                                       : HD_CHUNK_DEFINITIONS + index % KINDS,
                      index / KINDS * 100, index / KINDS * 100 + 100,
                      (struct hd_chunk_part){{(const char *)data, length}, HD_PACK_NOTHING},
                      (struct hd_chunk_part){0});
        hd_chunk_append(&writer);
        data += taken;
        size -= taken;
    }
    hd_chunk_writer_deinit(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const struct memory_file file = memory_file_of(data + 1, *data & AS_IT_IS ? size - 1 : 0);
    if (!(*data & AS_IT_IS))
        pack(file.fd, data + 1, size - 1, *data & WITH_DEFINITIONS);
    HD_AUTO(hd_query_deinit) struct hd_query query = HD_EMPTY_QUERY;
    struct hd_error error = {0};
    if (*data & WITH_RANGE)
        query.range = (struct hd_range){1, 150};
    static const char *const splits[] = {"thread", "process",     "rank",
                                         "region", "region-path", "label:a"};
    for (size_t i = 0; *data & WITH_SPLITS && i < HD_COUNT(splits); i++)
        hd_query_add_split(&query, splits[i], &error);
    if (*data & WITH_FILTERS && hd_pattern_init(&query.hide, "a", &error))
        hd_pattern_init(&query.ignore, "b", &error);

    HD_AUTO_RUN struct hd_run run;
    if (hd_run_init(&run)) {
        hd_run_add_input(&run, file.path);
        show(&run, &query);
    }
    close(file.fd);
    return 0;
}
