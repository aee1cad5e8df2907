#include "import/importer.h"

#include "base/bytes.h"
#include "base/file.h"

#include <sys/stat.h>

// Those with a magic number come first, and those that go by looks last.
const struct hd_importer *const hd_importers[] = {&hd_legion_importer,     &hd_otf2_importer,
                                                  &hd_perf_data_importer,  &hd_fxt_importer,
                                                  &hd_legacy_cpu_importer, &hd_legacy_text_importer,
                                                  &hd_cali_importer,       &hd_json_split_importer,
                                                  &hd_json_importer,       &hd_perf_script_importer,
                                                  &hd_folded_importer,     &hd_perfetto_importer,
                                                  &hd_pprof_importer,      NULL};

const struct hd_importer *hd_importer_of_stream(struct hd_stream *stream, const char *path,
                                                bool is_named)
{
    enum { START = 128 << 10 };
    hd_stream_refill(stream, START);
    struct hd_foreign_file file = {path, hd_stream_rest(stream), is_named};
    hd_take(&file.start, HD_BYTE_ORDER_MARK);
    const struct hd_importer *const *importer = hd_importers;
    while (*importer && !(*importer)->claims(&file))
        importer++;
    return stream->state == HD_STREAM_UNREADABLE ? NULL : *importer;
}

const struct hd_importer *hd_importer_of(const char *path, bool is_named)
{
    struct stat status;
    if (hd_ends_with(path, HD_FILE_SUFFIX) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    HD_AUTO_STREAM struct hd_stream stream;
    hd_stream_open(&stream, path);
    return hd_importer_of_stream(&stream, path, is_named);
}
