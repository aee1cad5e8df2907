#include "import/importer.h"

#include "base/file.h"
#include "import/stream.h"

#include <sys/stat.h>

const struct hd_importer *const hd_importers[] = {&hd_legion_importer, &hd_otf2_importer, NULL};

const struct hd_importer *hd_importer_of(const char *path)
{
    enum { START = 32 << 10 };
    struct stat status;
    if (hd_ends_with(path, HD_FILE_SUFFIX) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    HD_AUTO_STREAM struct hd_stream stream;
    hd_stream_open(&stream, path);
    hd_stream_refill(&stream, START);
    const struct hd_foreign_file file = {path, hd_stream_rest(&stream)};
    const struct hd_importer *const *importer = hd_importers;
    while (*importer && !(*importer)->claims(&file))
        importer++;
    return stream.state == HD_STREAM_UNREADABLE ? NULL : *importer;
}
