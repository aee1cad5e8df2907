#include "serve/http.h"

#include "base/file.h"

#include <microhttpd.h>
#include <netinet/in.h>

#if MHD_VERSION < 0x00097002
typedef int result;
#else
typedef enum MHD_Result result;
#endif

enum {
    MOST_CONNECTIONS = 128,
    LONGEST_REQUEST = 512 << 10, // A name of 64 KiB, spelled out with percent signs, fits.
    STACK_SIZE = 512 << 10,
    PATIENCE_WITH_STRANGERS = 10, // Seconds.
};

const bool hd_has_http = true;

static result take_parameter(void *state, enum MHD_ValueKind kind, const char *key, size_t key_size,
                             const char *value, size_t value_size)
{
    (void)kind;
    struct hd_visit_to_site *visit = state;
    visit->has_too_much |= strlen(key) != key_size || (value && strlen(value) != value_size) ||
                           !hd_add_parameter(&visit->request, key, value ?: "");
    return MHD_YES;
}

static result send_reply(struct MHD_Connection *connection, struct hd_reply *reply)
{
    const struct hd_bytes body = hd_text_stream_bytes(&reply->body);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    const char *const headers[][2] = {{"Content-Type", reply->type},
                                      {"Cache-Control", "no-store"},
                                      {"Content-Security-Policy", "frame-ancestors 'none'"},
                                      {"Referrer-Policy", "no-referrer"},
                                      {"X-Content-Type-Options", "nosniff"}};
    for (size_t i = 0; i < HD_COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (reply->status == MHD_HTTP_SEE_OTHER)
        MHD_add_response_header(response, "Location", body.data);
    const result queued = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

static result handle(void *site, struct MHD_Connection *connection, const char *path,
                     const char *method, const char *version, const char *upload,
                     size_t *upload_size, void **call)
{
    (void)version;
    (void)upload;
    // A reply to the first call, which has only the headers, would close the connection.
    if (!*call || *upload_size) {
        *call = site;
        *upload_size = 0;
        return MHD_YES;
    }
    struct hd_visit_to_site visit = {
        method,
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
        {.route = path},
        .socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &visit);
    if (hd_is_admitted(site, &visit)) // Its analysis may take any time.
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    struct hd_reply reply = {0};
    const result sent =
        hd_site_reply(site, &visit, &reply) ? send_reply(connection, &reply) : MHD_NO;
    hd_text_stream_deinit(&reply.body);
    return sent;
}

struct hd_http *hd_http_create(struct hd_site *site, uint16_t *port, struct hd_error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    HD_AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) {
        hd_fail(error, HD_SYSTEM,
                "cannot listen on port %u: %m. Without --port, a free one is taken", *port);
        return NULL;
    }
    *port = ntohs(address.sin_port);
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        handle, site, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LONGEST_REQUEST, MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)STACK_SIZE, MHD_OPTION_CONNECTION_TIMEOUT, PATIENCE_WITH_STRANGERS, MHD_OPTION_END);
    if (daemon)
        fd = -1;
    else
        hd_fail(error, HD_SYSTEM, "cannot start the server's threads");
    return (struct hd_http *)daemon;
}

void hd_http_destroy(struct hd_http *http)
{
    if (http)
        MHD_stop_daemon((struct MHD_Daemon *)http);
}
