// site.h: all that the viewer's server does but for HTTP itself.
#pragma once
#include "base/text_stream.h"
#include "serve/holder.h"
#include "serve/index.h"
#include "serve/page.h"

#include <pthread.h>

struct hd_site {
    struct hd_secret token;
    /** Leads to the token, once. Other users can read a browser's command line. */
    struct hd_secret ticket;
    bool is_ticket_used;
    struct hd_holder holder;
    const struct hd_query *query;

    pthread_rwlock_t lock;           // For the rest.
    struct hd_index index, previous; // A page takes a moment to learn of a new one.
    uint64_t generation;             // Of the index; 0 before the first.
    bool is_opened, is_growing;
    struct hd_error index_error;
};

/** Starts reading. The caller has no other threads yet. Needs deinit even if it fails. */
bool hd_site_init(struct hd_site *site, const struct hd_inputs *inputs, struct hd_error *error);
void hd_site_deinit(struct hd_site *site);
/** For when the holder's socket is readable. False if the holder has ended. */
bool hd_site_take_news(struct hd_site *site);

/** A request as it has come. Its route is still the whole path. */
struct hd_visit_to_site {
    const char *method, *host; // The second may be NULL.
    struct hd_request request;
    bool has_too_much; // Parameters, or a NUL in one.
    int socket;
};

struct hd_reply {
    unsigned status;
    const char *type;
    struct hd_text_stream body; // For a redirection, where it leads.
};

/** Whether it has the token, and comes by a name for this machine. */
bool hd_is_admitted(const struct hd_site *site, const struct hd_visit_to_site *visit);
/** `reply` is zeroed at first. Any thread may call it. False when memory runs out. */
bool hd_site_reply(struct hd_site *site, const struct hd_visit_to_site *visit,
                   struct hd_reply *reply);
