#include "export/formats.h"

const struct hd_export_format hd_export_formats[] = {
    {"pprof", "gzipped profile.proto, with lines, inlined frames and labels", hd_export_pprof,
     true},
    {"folded", "a line for each stack, for flamegraph.pl and speedscope", hd_export_folded, false},
    {0},
};
