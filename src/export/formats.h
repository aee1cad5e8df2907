// formats.h: the exporters. A new one is a file, and a row in formats.c.
#pragma once
#include "analyze/query.h"

#include <stdio.h>

/** The caller checks the stream for errors of writing. */
typedef bool hd_export_fn(struct hd_run *run, const struct hd_query *query, FILE *out,
                          struct hd_error *error);

/** It makes the folder if need be, and leaves nothing in it if it fails. */
typedef bool hd_export_folder_fn(struct hd_run *run, const struct hd_query *query,
                                 const char *folder, struct hd_error *error);

struct hd_export_format {
    const char *name, *description;
    hd_export_fn *write;
    bool is_binary, is_profile;        // The latter follows the options that reshape stacks.
    hd_export_folder_fn *write_folder; // In place of `write`.
};

/** Ends with a row of zeros. */
extern const struct hd_export_format hd_export_formats[];

hd_export_fn hd_export_pprof, hd_export_folded, hd_export_perfetto, hd_export_fxt, hd_export_chrome,
    hd_export_dot, hd_export_svg, hd_export_sqlite, hd_export_flame_graph, hd_export_call_graph,
    hd_export_cali, hd_export_cali_trace, hd_export_hatchet, hd_export_html;
hd_export_folder_fn hd_export_otf2;
