#include "export/formats.h"

const struct hd_export_format hd_export_formats[] = {
    {"pprof", "gzipped profile.proto, with lines, inlined frames and labels", hd_export_pprof, true,
     NULL},
    {"folded", "a line for each stack, for flamegraph.pl and speedscope", hd_export_folded, false,
     NULL},
    {"perfetto", "the timeline, for ui.perfetto.dev", hd_export_perfetto, true, NULL},
    {"fxt", "the timeline in Fuchsia's format, as magic-trace writes it", hd_export_fxt, true,
     NULL},
    {"chrome", "the timeline as Chrome's trace events, in JSON", hd_export_chrome, false, NULL},
    {"otf2", "the timeline with its messages and tasks, for Vampir and Scalasca; a folder", NULL,
     true, hd_export_otf2},
    {"svg", "a picture of the task graph, laid out by Graphviz", hd_export_svg, false, NULL},
    {"dot", "the same in Graphviz's language", hd_export_dot, false, NULL},
    {"sqlite", "a database with the tables of `heddle query`", hd_export_sqlite, true, NULL},
    {0},
};
