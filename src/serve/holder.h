// holder.h: the process that holds the run for the server.
//
// It forks for each question, and for the index. So an analysis delays no tile, ends when its asker
// leaves, gives all its memory back, and cannot take the server down. While the run is being
// recorded, the holder opens it again and again.
#pragma once
#include "analyze/query.h"
#include "serve/request.h"

struct hd_inputs {
    /** Called in the holder, again after each close. NULL if nothing could be read. */
    struct hd_run *(*open)(void *state, hd_progress_fn *progress);
    void (*close)(void *state);
    void *state;
    const struct hd_query *query;
};

/** In memory that all the processes share. */
struct hd_shared_progress {
    const char *activity; // A literal, and so at the same address in each.
    uint32_t permille;
};

struct hd_holder {
    int pid, socket;
    struct hd_shared_progress *progress;
};

struct hd_news {
    enum { HD_NEWS_ENDED, HD_NEWS_OPENED, HD_NEWS_INDEXED } kind;
    bool is_growing;
    int index; // A descriptor; or -1, and then the error says why.
    struct hd_error error;
};

/** The caller has no other threads yet. */
bool hd_holder_init(struct hd_holder *holder, const struct hd_inputs *inputs,
                    struct hd_error *error);
/** Ends it, and with it all answers that are under way. */
void hd_stop_holder(struct hd_holder *holder);
void hd_holder_deinit(struct hd_holder *holder);
/** Waits for it. */
struct hd_news hd_next_news(const struct hd_holder *holder);
/** Waits for the answer, unless the socket `asker` is closed first. Any thread may ask. */
bool hd_ask_holder(const struct hd_holder *holder, const struct hd_request *request, int asker,
                   struct hd_buffer *answer, struct hd_error *error);
