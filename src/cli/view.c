#include "base/units.h"
#include "cli/mpi_crew.h"
#include "cli/output.h"
#include "cli/page_options.h"
#include "serve/http.h"
#include "store/folder.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

/** An input that cannot be read mostly says so by then, and no browser is opened for it. */
enum { FIRST_WAIT_MS = 500 };

struct settings {
    struct hd_page_reading page;
    char **inputs;
    int64_t port;
    bool stays_closed, has_told_problems;
};

static volatile sig_atomic_t is_stopped;

static void stop(int signal) { is_stopped = signal; }

static bool take_port(void *settings, const char *value, struct hd_error *error)
{
    return hd_parse_integer(value, 0, UINT16_MAX, &((struct settings *)settings)->port) ||
           hd_fail(error, HD_WRONG_CALL, "--port takes a number up to 65535, not '%s'", value);
}

static bool take_no_open(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->stays_closed = true;
}

static struct hd_run *open_run(void *state, hd_progress_fn *progress)
{
    struct settings *settings = state;
    struct hd_reading *reading = &settings->page.reading;
    signal(SIGINT, SIG_IGN); // The server ends this process.
    reading->progress = progress;
    if (hd_open_page_inputs(&settings->page, settings->inputs))
        return NULL;
    if (!settings->has_told_problems || !reading->run.sources.count)
        hd_end_reading(reading);
    settings->has_told_problems = true;
    return reading->run.sources.count ? &reading->run : NULL;
}

/** NULL if it is empty too. */
static char *variable(const char *name)
{
    char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void open_browser(const struct hd_site *site, uint16_t port)
{
    if (!variable("BROWSER") && !variable("DISPLAY") && !variable("WAYLAND_DISPLAY"))
        return;
    HD_AUTO_FREE char *address = hd_format("http://127.0.0.1:%u/%s", port, site->ticket.text);
    char *const command[] = {variable("BROWSER") ?: "xdg-open", address, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    // In a group of its own, Ctrl-C here does not end it.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    const int failure =
        posix_spawnp(&(pid_t){0}, *command, &actions, &attributes, command, environ);
    if (failure)
        hd_say("cannot start %s: %s", *command, strerror(failure));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
}

static void announce(const struct hd_site *site, uint16_t port)
{
    char host[256] = "HOST";
    gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(getuid());
    printf("http://127.0.0.1:%u/%s/\n", port, site->token.text);
    printf("From another machine, first run there: ssh -N -L %u:127.0.0.1:%u %s%s%s\n", port, port,
           user ? user->pw_name : "", user ? "@" : "", host);
    puts("Ctrl-C ends the viewer.");
    fflush(stdout);
}

/** False if the holder has ended. A timeout of NULL is none. */
static bool await_news(struct hd_site *site, const struct timespec *timeout)
{
    sigset_t none;
    sigemptyset(&none);
    return ppoll(&(struct pollfd){site->holder.socket, POLLIN, 0}, 1, timeout, &none) <= 0 ||
           hd_site_take_news(site);
}

static int serve(struct settings *settings, struct hd_site *site)
{
    sigset_t stops;
    sigemptyset(&stops);
    for (const int *number = (int[]){SIGINT, SIGTERM, 0}; *number; number++) {
        sigaddset(&stops, *number);
        signal(*number, stop);
    }
    sigprocmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    mallopt(M_ARENA_MAX, 2); // Each takes 64 MB of the address space that login nodes limit.

    struct hd_error error = {0};
    uint16_t port = settings->port;
    struct hd_http *http = hd_http_create(site, &port, &error);
    if (!http)
        return hd_say_error(&error);
    bool is_held = await_news(site, &(struct timespec){.tv_nsec = FIRST_WAIT_MS * 1000000L});
    if (is_held && !is_stopped) {
        announce(site, port);
        if (!settings->stays_closed)
            open_browser(site, port);
    }
    while (is_held && !is_stopped)
        is_held = await_news(site, NULL);
    if (!is_held && site->is_opened)
        hd_say("the process that held the run has ended");
    hd_stop_holder(&site->holder);
    hd_http_destroy(http);
    return is_held ? HD_EXIT_OK : HD_EXIT_FAILURE;
}

static int run_view(int argc, char **argv)
{
    HD_AUTO(hd_page_reading_deinit)
    struct settings settings = {.page = {.reading = {.query = HD_EMPTY_QUERY}}};
    int status;
    if (!(settings.inputs = hd_parse_options(&hd_view_command, argc, argv, &settings, &status)) ||
        (status = hd_check_page_options(&hd_view_command, &settings.page)))
        return status;
    if (hd_reads_with_peers(hd_find_placement()))
        return hd_wrong_call(&hd_view_command,
                             "view is not shared among ranks; run it without a launcher");
    if (!hd_has_http) {
        hd_say("this heddle was built without libmicrohttpd (Debian's package: libmicrohttpd-dev), "
               "so it has no server; `heddle export --to html -o run.html` needs none");
        return HD_EXIT_FAILURE;
    }
    // It stays the same run while it grows, whatever else is recorded here meanwhile.
    HD_AUTO_FREE char *newest = *settings.inputs ? NULL : hd_find_newest_run(".");
    char *only_newest[] = {newest, NULL};
    settings.inputs = newest ? only_newest : settings.inputs;

    struct hd_error error = {0};
    const struct hd_inputs inputs = {open_run, hd_close_page_inputs, &settings,
                                     &settings.page.reading.query};
    HD_AUTO(hd_site_deinit) struct hd_site site;
    return hd_site_init(&site, &inputs, &error) ? serve(&settings, &site) : hd_say_error(&error);
}

static const struct hd_option options[] = {
    {"port", 'p', "N", "listen on this port of 127.0.0.1; by default on a free one", take_port},
    {"no-open", 0, NULL, "only print the address, and start no browser", take_no_open},
    {0},
};

const struct hd_command hd_view_command = {
    .name = "view",
    .summary = "look at a run in the browser",
    .usage = "[options] [INPUT...]",
    .description = "Serves a run to your browser: its findings, timeline, flame graph and every "
                   "view of `heddle report`. It takes the same inputs, also a run that is still "
                   "being recorded. The first line of its output is the address, with a token "
                   "that keeps other users out.",
    .groups = {{"Options", options},
               {"For the page", hd_page_options},
               {"Choosing", hd_track_and_time_options},
               {"For profiles", hd_naming_options}},
    .examples = "  heddle view\n"
                "  heddle view --no-open --port 8123 prof_*.gz\n"
                "  heddle view --base before.heddle after.heddle\n",
    .run = run_view,
};
