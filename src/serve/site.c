#include "serve/site.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/json_text.h"
#include "serve/lookups.h"
#include "serve/questions.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_RESIDENT_BYTES = 200 << 20 };

bool hd_site_init(struct hd_site *site, const struct hd_inputs *inputs, struct hd_error *error)
{
    *site = (struct hd_site){.query = inputs->query,
                             .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    return hd_holder_init(&site->holder, inputs, error) && hd_make_secret(&site->token, error) &&
           hd_make_secret(&site->ticket, error);
}

void hd_site_deinit(struct hd_site *site)
{
    hd_holder_deinit(&site->holder);
    hd_index_deinit(&site->index);
    hd_index_deinit(&site->previous);
}

bool hd_site_take_news(struct hd_site *site)
{
    struct hd_news news = hd_next_news(&site->holder);
    HD_AUTO_INDEX struct hd_index index = {0};
    const bool has_index = news.index >= 0 && hd_index_init(&index, news.index, &news.error);
    pthread_rwlock_wrlock(&site->lock);
    site->is_opened |= news.kind == HD_NEWS_OPENED;
    if (news.kind == HD_NEWS_INDEXED || !site->generation)
        site->is_growing = news.is_growing;
    if (news.kind == HD_NEWS_INDEXED)
        site->index_error = news.error;
    if (has_index) {
        const struct hd_index old = site->previous;
        site->previous = site->index;
        site->index = index;
        index = old;
        site->generation++;
    }
    pthread_rwlock_unlock(&site->lock);
    return news.kind != HD_NEWS_ENDED;
}

/** With any port, since a tunnel may begin at another. Any other name may be an outsider's. */
static bool is_this_machine(const char *host)
{
    struct hd_bytes rest = hd_bytes_of(host);
    uint64_t port;
    return (hd_take(&rest, "localhost") || hd_take(&rest, "127.0.0.1") ||
            hd_take(&rest, "[::1]")) &&
           (!rest.size || (hd_take(&rest, ":") && hd_is_number(rest, 10, &port)));
}

/** What follows "/SECRET" in the path, or NULL. It takes as long wherever they differ. */
static const char *after_secret(const char *path, const struct hd_secret *secret)
{
    const size_t size = sizeof secret->text - 1;
    if (path[0] != '/' || strlen(path) <= size)
        return NULL;
    unsigned difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= (uint8_t)path[i + 1] ^ (uint8_t)secret->text[i];
    return difference ? NULL : path + size + 1;
}

bool hd_is_admitted(const struct hd_site *site, const struct hd_visit_to_site *visit)
{
    return is_this_machine(visit->host) && after_secret(visit->request.route, &site->token);
}

static void refuse(struct hd_reply *reply, unsigned status, const char *cause)
{
    hd_text_stream_deinit(&reply->body);
    reply->status = status;
    reply->type = "text/plain; charset=utf-8";
    if (hd_text_stream_init(&reply->body))
        fprintf(reply->body.out, "%s\n", cause);
}

static void put_status(const struct hd_site *site, FILE *out)
{
    const struct hd_shared_progress *progress = site->holder.progress;
    fprintf(out,
            "{\"generation\":%" PRIu64 ",\"isOpened\":%s,\"isGrowing\":%s,\"fraction\":%.3f,"
            "\"activity\":",
            site->generation, site->is_opened ? "true" : "false",
            site->is_growing ? "true" : "false",
            __atomic_load_n(&progress->permille, __ATOMIC_RELAXED) / 1000.0);
    hd_put_json_string(out, __atomic_load_n(&progress->activity, __ATOMIC_RELAXED));
    fputs(",\"error\":", out);
    hd_put_json_string(out, site->index_error.kind != HD_OK ? site->index_error.cause : NULL);
    fputc('}', out);
}

static bool is_too_large(void)
{
    HD_AUTO_BUFFER struct hd_buffer sizes = {0};
    const char *second =
        hd_read_file("/proc/self/statm", &sizes) ? strchr(hd_buffer_text(&sizes), ' ') : NULL;
    return second && strtoll(second, NULL, 10) > MOST_RESIDENT_BYTES / getpagesize();
}

/** Strips and looks are numbered anew in each index, so a request says which one it means. */
static void look_up(const struct hd_site *site, const struct hd_request *request,
                    struct hd_reply *reply, struct hd_error *error)
{
    const uint64_t generation = hd_number_parameter(request, "generation", 0, INT64_MAX, error);
    if (error->kind != HD_OK)
        return;
    const struct hd_index *index = generation == site->generation ? &site->index : &site->previous;
    if (!generation || site->generation - generation > 1) {
        refuse(reply, 409, "the run has grown meanwhile");
        return;
    }
    if (strcmp(request->route, "tile") == 0)
        reply->type = "application/octet-stream";
    hd_look_up(index, &site->query->source_folders, request, reply->body.out, error);
    if (is_too_large()) {
        hd_index_shed_pages(&site->index);
        hd_index_shed_pages(&site->previous);
    }
}

static void answer(struct hd_site *site, struct hd_request request, int socket,
                   struct hd_reply *reply, struct hd_error *error)
{
    reply->type = "application/json";
    if (hd_is_question(request.route)) {
        HD_AUTO_BUFFER struct hd_buffer text = {0};
        if (hd_ask_holder(&site->holder, &request, socket, &text, error))
            fwrite(text.at, 1, text.count, reply->body.out);
        return;
    }
    pthread_rwlock_rdlock(&site->lock);
    if (strcmp(request.route, "status") == 0)
        put_status(site, reply->body.out);
    else if (hd_is_lookup(request.route))
        look_up(site, &request, reply, error);
    else
        refuse(reply, 404, "there is no such route");
    pthread_rwlock_unlock(&site->lock);
}

bool hd_site_reply(struct hd_site *site, const struct hd_visit_to_site *visit,
                   struct hd_reply *reply)
{
    struct hd_request request = visit->request;
    struct hd_error error = {0};
    const char *path = after_secret(request.route, &site->token);
    const bool is_local = is_this_machine(visit->host), gets = strcmp(visit->method, "GET") == 0;
    if (!hd_text_stream_init(&reply->body))
        return false;
    reply->status = 200;
    reply->type = "text/html; charset=utf-8";
    if (is_local && gets &&
        (path ? !*path
              : after_secret(request.route, &site->ticket) &&
                    !__atomic_exchange_n(&site->is_ticket_used, true, __ATOMIC_RELAXED))) {
        reply->status = 303;
        fprintf(reply->body.out, "/%s/", site->token.text);
    } else if (!is_local || !path) {
        refuse(reply, 403, "open the address that heddle view has printed, with its token");
    } else if (!gets) {
        refuse(reply, 405, "only GET is answered");
    } else if (visit->has_too_much) {
        refuse(reply, 400, "there are too many parameters, or one has a NUL in it");
    } else if (strcmp(path, "/") == 0) {
        hd_write_page(NULL, 0, reply->body.out, &error);
    } else {
        request.route = hd_starts_with(path, "/api/") ? path + strlen("/api/") : "";
        answer(site, request, visit->socket, reply, &error);
    }
    if (error.kind != HD_OK)
        refuse(reply, error.kind == HD_WRONG_CALL ? 400 : 500, error.cause);
    return reply->body.out;
}
