// importer.h: what importers are given. A new one is a folder or a file, and a row in importers.c.
#pragma once
#include "import/import.h"
#include "import/stream.h"
#include "store/builder.h"

struct hd_import {
    struct hd_import_options options;
    bool keeps_raw_clocks, has_several_inputs;
    const char *recorded_command; // If set, the one image is to last as a run of that.
    struct hd_run notes;          // For problems. It and the images belong to the calling thread.
    HD_VECTOR(struct hd_image) images;
    HD_VECTOR(int) spools; // One for each thread; -1 until it is needed.
};

void hd_import_deinit(struct hd_import *import);

struct hd_foreign_file {
    const char *path;
    struct hd_bytes start; // Of its content, unpacked. Only for `claims`.
    bool is_named; // By the user. One that was only found in a folder must show more clearly what
                   // it is.
};

struct hd_intake;

struct hd_importer {
    bool (*claims)(const struct hd_foreign_file *file);
    /** For a folder that holds no file that anybody claims. May be NULL. */
    bool (*claims_folder)(const hd_path_list *entries);
    /** Files of a folder that have the same are one run. The caller frees it. NULL: each is its
     * own. */
    char *(*run_name)(const char *path);
    void (*convert)(struct hd_import *import, const hd_path_list *paths);
    /** In its place, for a format that is one file and is read from start to end. */
    void (*read)(struct hd_intake *intake);
};

extern const struct hd_importer hd_legion_importer, hd_otf2_importer, hd_pprof_importer,
    hd_legacy_cpu_importer, hd_legacy_text_importer, hd_perf_data_importer, hd_perf_script_importer,
    hd_folded_importer, hd_json_importer, hd_fxt_importer, hd_perfetto_importer, hd_cali_importer,
    hd_json_split_importer;
/** Ends with NULL. */
extern const struct hd_importer *const hd_importers[];
/** Of a plain file; NULL if it is ours, or nobody's. */
const struct hd_importer *hd_importer_of(const char *path, bool is_named);
/** The same for one that is open. It takes nothing from the stream. */
const struct hd_importer *hd_importer_of_stream(struct hd_stream *stream, const char *path,
                                                bool is_named);
/** Reads a file or a pipe with the importer that claims it, or says why none does. */
void hd_import_stream(struct hd_import *import, const char *path);

/** An image while it is being built. Each thread may have one at a time. */
struct hd_draft {
    struct hd_builder *builder; // NULL if it could not be begun.
    struct hd_image image;      // Without its name.
    int failure;                // An errno.
};

struct hd_draft hd_begin_draft(struct hd_import *import, size_t worker,
                               struct hd_file_header header);
/** Its lanes must have been destroyed. */
void hd_end_draft(struct hd_draft *draft, int64_t end);
/** For the calling thread. */
void hd_add_image(struct hd_import *import, const struct hd_draft *draft, const char *name);
