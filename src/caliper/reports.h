// reports.h: what each config takes from a run, and what it writes.
#pragma once
#include "base/launcher.h"
#include "caliper/config.h"
#include "export/caliper/profile.h"

/** What must be recorded for some configs. */
struct hd_config_needs {
    bool timeline, heap, io, mpi;
    int hz;
};

// choices.c
void hd_add_needs(struct hd_config_needs *needs, const struct hd_config *config);
/** Without its query and its ranges. */
struct hd_cali_choice hd_choice_for(const struct hd_config *config);
/** Whether all ranks make one report. */
bool hd_is_joint(const struct hd_config *config);

// columns.c
void hd_write_report(const struct hd_config *config, struct hd_cali_profile *profile, FILE *out);

// loops.c
void hd_gather_loops(struct hd_cali_mapper *mapper, const struct hd_config *config);
void hd_write_loops(const struct hd_config *config, const struct hd_cali_profile *profile,
                    FILE *out);

// tables.c: text, in Caliper's layout.
/** A zeroed one is empty. */
struct hd_sheet {
    size_t columns;
    uint64_t text_columns; // A bit for each. The others hold numbers.
    int widest;
    bool is_ragged; // Its last column is not padded.
    struct hd_interner texts;
    hd_id_vector cells; // Row by row, headings first.
};

void hd_sheet_add(struct hd_sheet *sheet, const char *format, ...) HD_PRINTF(2, 3);
/** Also empties it. */
void hd_sheet_write(struct hd_sheet *sheet, FILE *out);

struct hd_tree_style {
    const char *heading;
    int widest;
    bool is_by_time, has_functions;
};
void hd_write_tree(const struct hd_cali_rows *rows, struct hd_tree_style style, FILE *out);

// outputs.c
typedef void hd_notify_fn(const char *message);

/** `write` gets the stream that the config names. False, with a message, if that fails. */
bool hd_write_output(const struct hd_config *config, const struct hd_cali_profile *profile,
                     hd_notify_fn *notify, void (*write)(void *state, FILE *out), void *state);

// delivery.c
/** One moment at which configs report. */
struct hd_delivery {
    const char *configs, *defaults; // As wire/hosting.h has them.
    const char *occasion;           // The same on all ranks.
    const struct hd_range *ranges;
    size_t range_count;
    struct hd_placement placement;
    const char *meeting_place; // The folder in which the recording began.
    hd_notify_fn *notify;
};

/** Writes the reports, or leaves this rank's part of them for the last rank. False if one is lost.
 */
bool hd_deliver(const struct hd_delivery *delivery, struct hd_run *run);
/** Writes the report whose parts lie in a folder. */
bool hd_deliver_parts(const char *folder, hd_notify_fn *notify);

// meeting.c: ranks never talk, so they leave their parts in a hidden folder where the job runs.
/** For the host of a rank that has peers. */
void hd_join_meeting(const char *place, struct hd_placement placement);
/** The last to leave writes all reports that lack ranks. */
void hd_leave_meeting(const char *place, struct hd_placement placement, int64_t joined_at,
                      hd_notify_fn *notify);
/** Writes the report if this is its last part. False if the part cannot be left. */
bool hd_leave_part(const char *place, struct hd_placement placement, const char *report,
                   struct hd_bytes part, hd_notify_fn *notify);
/** Removes a folder with the files in it. */
void hd_remove_folder(const char *folder);
