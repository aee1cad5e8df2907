#include "import/import.h"
#include "import/otf2/archive.h"

const bool hd_has_otf2 = false;

bool hd_read_otf2_definitions(struct hd_otf2_archive *archive, struct hd_error *error)
{
    (void)archive;
    return hd_fail(error, HD_SYSTEM,
                   "this is an OTF2 archive, and this heddle was built without libotf2 (Debian: "
                   "libopen-trace-format2-dev)");
}

struct hd_otf2_reader *hd_open_otf2_reader(const struct hd_otf2_archive *archive)
{
    (void)archive;
    return NULL;
}

void hd_close_otf2_reader(struct hd_otf2_reader *reader) { (void)reader; }

struct hd_otf2_source *hd_open_otf2_source(struct hd_otf2_reader *reader,
                                           struct hd_otf2_location *location)
{
    (void)reader;
    (void)location;
    return NULL;
}

bool hd_read_otf2_batch(struct hd_otf2_source *source, struct hd_otf2_batch *batch)
{
    (void)source;
    (void)batch;
    return false;
}
