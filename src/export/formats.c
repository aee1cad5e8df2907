#include "export/formats.h"

const struct hd_export_format hd_export_formats[] = {
    {"pprof", "gzipped profile.proto, with lines, inlined frames and labels", hd_export_pprof,
     true},
    {"folded", "a line for each stack, for flamegraph.pl and speedscope", hd_export_folded, false},
    {"perfetto", "the timeline, for ui.perfetto.dev", hd_export_perfetto, true},
    {"fxt", "the timeline in Fuchsia's format, as magic-trace writes it", hd_export_fxt, true},
    {"chrome", "the timeline as Chrome's trace events, in JSON", hd_export_chrome, false},
    {0},
};
