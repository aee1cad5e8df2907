// crew.h: threads or processes that each read a share of a run's files.
//
// A member keeps a run of its own for its share, and answers errands about it. Shares follow each
// other in the order of the files, and answers are taken in that order, so the result is the same
// for any number of members.
#pragma once
#include "base/buffer.h"
#include "store/run.h"

/** What one member holds. A zeroed one, with its place set, holds nothing yet. */
struct hd_share {
    size_t index, count;
    hd_progress_fn *progress; // May be NULL.
    bool has_run;
    struct hd_run run;
    size_t told[16]; // How much of each of its tables the leader has.
};

void hd_serve_errand(struct hd_share *share, struct hd_bytes request, struct hd_buffer *reply);
void hd_share_deinit(struct hd_share *share);

typedef void hd_reply_fn(void *state, size_t member, struct hd_bytes reply);

struct hd_crew {
    size_t size;
    bool must_be_asked; // Even about a single file: its members are waiting.
    /** Has every member serve the request. `progress` is for the first. */
    void (*ask)(struct hd_crew *crew, struct hd_bytes request, hd_progress_fn *progress,
                hd_reply_fn *take, void *state);
    void (*dismiss)(struct hd_crew *crew);
};

/** With a size of 0, as many as there are cores and room for. NULL when memory runs out. */
struct hd_crew *hd_crew_of_threads(size_t size);
