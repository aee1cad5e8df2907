#include "export/formats.h"

const struct hd_export_format hd_export_formats[] = {
    {"pprof", "gzipped profile.proto, with lines, inlined frames and labels", hd_export_pprof,
     true},
    {"folded", "a line for each stack, for flamegraph.pl and speedscope", hd_export_folded, false},
    {"perfetto", "the timeline, for ui.perfetto.dev", hd_export_perfetto, true},
    {"fxt", "the timeline in Fuchsia's format, as magic-trace writes it", hd_export_fxt, true},
    {"chrome", "the timeline as Chrome's trace events, in JSON", hd_export_chrome, false},
    {"svg", "a picture of the task graph, laid out by Graphviz", hd_export_svg, false},
    {"dot", "the same in Graphviz's language", hd_export_dot, false},
    {"sqlite", "a database with the tables of `heddle query`", hd_export_sqlite, true},
    {0},
};
