#include "cli/output.h"

#include "base/clock.h"
#include "cli/command.h"

#include <stdarg.h>
#include <unistd.h>

#define QUIET_START (300 * HD_MILLISECOND)
#define REDRAW (100 * HD_MILLISECOND)

static int64_t next_drawing;
static int drawn_width;
static bool is_silent;

void hd_leave_words_to_leader(void)
{
    is_silent = freopen("/dev/null", "w", stdout) != NULL;
    next_drawing = INT64_MAX;
}

bool hd_is_silent(void) { return is_silent; }

void hd_clear_progress(void)
{
    if (drawn_width)
        fprintf(stderr, "\r%*s\r", drawn_width, "");
    fflush(stderr);
    drawn_width = 0;
}

void hd_show_progress(const char *activity, double fraction)
{
    enum { BAR = 20 };
    const int64_t now = hd_now();
    if (!next_drawing)
        next_drawing = isatty(STDERR_FILENO) ? now + QUIET_START : INT64_MAX;
    if (now < next_drawing)
        return;
    next_drawing = now + REDRAW;
    const struct hd_terminal terminal = hd_terminal_for(stderr);
    drawn_width = fprintf(stderr, "\r%-16s %3.0f%% [", activity, 100 * fraction) + BAR;
    hd_put_bar(&terminal, fraction, BAR);
    fputc(']', stderr);
    fflush(stderr);
}

void hd_say(const char *format, ...)
{
    if (is_silent)
        return;
    char message[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hd_clear_progress();
    const struct hd_terminal terminal = hd_terminal_for(stderr);
    hd_put_wrapped(&terminal, message, fprintf(stderr, "heddle: "), 2);
    fputc('\n', stderr);
}

int hd_say_error(const struct hd_error *error)
{
    hd_say("%s", error->cause);
    return error->kind == HD_WRONG_CALL ? HD_EXIT_WRONG_CALL : HD_EXIT_FAILURE;
}

int hd_finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return HD_EXIT_OK;
    hd_say("cannot write the output: %m");
    return HD_EXIT_FAILURE;
}
