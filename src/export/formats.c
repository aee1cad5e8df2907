#include "export/formats.h"

const struct hd_export_format hd_export_formats[] = {
    {"pprof", "gzipped profile.proto, with lines, inlined frames and labels", hd_export_pprof,
     .is_binary = true, .is_profile = true},
    {"folded", "a line for each stack, for flamegraph.pl and speedscope", hd_export_folded,
     .is_profile = true},
    {"flamegraph", "a flame graph with zoom and search, as one SVG file", hd_export_flame_graph,
     .is_profile = true},
    {"perfetto", "the timeline, for ui.perfetto.dev", hd_export_perfetto, .is_binary = true},
    {"fxt", "the timeline in Fuchsia's format, as magic-trace writes it", hd_export_fxt,
     .is_binary = true},
    {"chrome", "the timeline as Chrome's trace events, in JSON", .write = hd_export_chrome},
    {"otf2", "the timeline with its messages and tasks, for Vampir and Scalasca; a folder",
     .is_binary = true, .write_folder = hd_export_otf2},
    {"svg", "a picture of the graph of tasks, or of calls, laid out by Graphviz", hd_export_svg,
     .is_profile = true},
    {"dot", "the same in Graphviz's language", hd_export_dot, .is_profile = true},
    {"sqlite", "a database with the tables of `heddle query`", hd_export_sqlite, .is_binary = true},
    {0},
};
