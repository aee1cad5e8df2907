#include "export/formats.h"

bool hd_export_otf2(struct hd_run *run, const struct hd_query *query, const char *folder,
                    struct hd_error *error)
{
    (void)run;
    (void)query;
    (void)folder;
    return hd_fail(error, HD_SYSTEM,
                   "this heddle was built without libotf2 (Debian: libopen-trace-format2-dev)");
}
