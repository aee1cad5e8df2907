#include "serve/holder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text_stream.h"
#include "serve/index.h"
#include "serve/parcels.h"
#include "serve/questions.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ANSWERS_AT_ONCE = 4, BUSY_POLL_MS = 10, SHORTEST_REST_MS = 500 };

static struct hd_shared_progress *shared_progress;

static void share_progress(const char *activity, double fraction)
{
    __atomic_store_n(&shared_progress->activity, activity, __ATOMIC_RELAXED);
    __atomic_store_n(&shared_progress->permille, (uint32_t)(1000 * HD_MIN(fraction, 1)),
                     __ATOMIC_RELAXED);
}

/** The child does not outlive its parent. */
static int fork_dependant(void)
{
    const int parent = getpid(), pid = fork();
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(1);
    return pid;
}

struct holding {
    const struct hd_inputs *inputs;
    int socket;
    struct hd_run *run;
    bool is_growing;
    int indexer, answers;
    int64_t opened_at, reopen_at;
};

static void tell(const struct holding *holding, struct hd_news news)
{
    news.is_growing = holding->is_growing;
    hd_send_parcel(holding->socket, &news, sizeof news, news.index);
}

static void tell_of_no_index(const struct holding *holding, const char *cause)
{
    struct hd_news news = {HD_NEWS_INDEXED, .index = -1};
    hd_fail(&news.error, HD_SYSTEM, "the timeline could not be indexed: %s", cause);
    tell(holding, news);
}

static void start_indexer(struct holding *holding)
{
    if ((holding->indexer = fork_dependant()) < 0)
        tell_of_no_index(holding, strerror(errno));
    if (holding->indexer)
        return;
    struct hd_news news = {.kind = HD_NEWS_INDEXED};
    news.index = hd_build_index(holding->run, holding->inputs->query, &news.error);
    tell(holding, news);
    _exit(0);
}

/** The answer is the text, and then a byte for its kind of error. */
static void answer(const struct holding *holding, int line)
{
    struct hd_buffer bytes = {0};
    struct hd_text_stream text = {0};
    struct hd_error error = {0};
    if (!hd_read_to_end(line, -1, &bytes) || !bytes.count || !hd_text_stream_init(&text))
        _exit(1);
    // From here on the asker's leaving brings SIGIO, which ends the process.
    fcntl(line, F_SETOWN, getpid());
    fcntl(line, F_SETFL, O_ASYNC);
    if (poll(&(struct pollfd){.fd = line}, 1, 0) > 0)
        _exit(0);
    holding->run->progress = NULL;
    const struct hd_request request = hd_unpack_request(hd_buffer_bytes(&bytes));
    hd_answer_from_run(holding->run, holding->inputs->query, &request, text.out, &error);
    struct hd_bytes reply = hd_text_stream_bytes(&text);
    if (!hd_check_memory(&error) || error.kind != HD_OK)
        reply = hd_bytes_of(error.cause);
    fcntl(line, F_SETFL, 0);
    _exit(!hd_write_all(line, reply.data, reply.size) ||
          !hd_write_all(line, &(uint8_t){error.kind}, 1));
}

static void reap(struct holding *holding)
{
    for (int status, pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != holding->indexer) {
            holding->answers--;
            continue;
        }
        if (status)
            tell_of_no_index(holding,
                             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a fault");
        holding->indexer = 0;
        // The program that is being recorded keeps three quarters of the core.
        holding->reopen_at = hd_now() + HD_MAX(3 * (hd_now() - holding->opened_at),
                                               SHORTEST_REST_MS * HD_MILLISECOND);
    }
}

/** True when it is time to open the run again. */
static bool serve_questions(struct holding *holding)
{
    for (reap(holding); !holding->is_growing || holding->indexer || hd_now() < holding->reopen_at;
         reap(holding)) {
        struct pollfd watched = {holding->socket,
                                 .events = holding->answers < MOST_ANSWERS_AT_ONCE ? POLLIN : 0};
        const bool is_busy = holding->answers || holding->indexer || holding->is_growing;
        if (poll(&watched, 1, is_busy ? BUSY_POLL_MS : -1) <= 0)
            continue;
        HD_AUTO_CLOSE int line = -1;
        if (!hd_receive_parcel(holding->socket, &(char){0}, 1, &line))
            return false;
        const int pid = fork_dependant();
        if (pid == 0)
            answer(holding, line);
        holding->answers += pid > 0;
    }
    return true;
}

static void hold(const struct hd_inputs *inputs, int socket)
{
    struct holding holding = {.inputs = inputs, .socket = socket};
    for (bool goes_on = true; goes_on; inputs->close(inputs->state)) {
        holding.opened_at = hd_now();
        if (!(holding.run = inputs->open(inputs->state, share_progress)))
            _exit(1);
        hd_run_align_clocks(holding.run);
        // What was imported may have come from a pipe.
        holding.is_growing =
            hd_run_find_problem(holding.run, "recording") && !holding.run->spools.count;
        tell(&holding, (struct hd_news){HD_NEWS_OPENED, .index = -1});
        start_indexer(&holding);
        holding.indexer = HD_MAX(holding.indexer, 0);
        holding.reopen_at = hd_now() + SHORTEST_REST_MS * HD_MILLISECOND;
        goes_on = serve_questions(&holding);
    }
    _exit(0);
}

bool hd_holder_init(struct hd_holder *holder, const struct hd_inputs *inputs,
                    struct hd_error *error)
{
    int ends[2];
    *holder = (struct hd_holder){.socket = -1};
    void *page = mmap(NULL, sizeof *shared_progress, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return hd_fail(error, HD_SYSTEM, "cannot start reading: %m");
    holder->progress = shared_progress = page;
    holder->socket = ends[0];
    share_progress("Reading", 0);
    if ((holder->pid = fork_dependant()) == 0) {
        close(ends[0]);
        hold(inputs, ends[1]);
    }
    if (holder->pid < 0)
        hd_fail(error, HD_SYSTEM, "cannot start reading: %m");
    close(ends[1]);
    return holder->pid > 0;
}

void hd_stop_holder(struct hd_holder *holder)
{
    if (holder->pid > 0 && kill(holder->pid, SIGKILL) == 0)
        waitpid(holder->pid, NULL, 0);
    holder->pid = 0;
}

void hd_holder_deinit(struct hd_holder *holder)
{
    hd_stop_holder(holder);
    if (holder->progress) {
        hd_close_at(&holder->socket);
        munmap(holder->progress, sizeof *holder->progress);
    }
}

struct hd_news hd_next_news(const struct hd_holder *holder)
{
    struct hd_news news;
    int index = -1;
    if (!hd_receive_parcel(holder->socket, &news, sizeof news, &index))
        news = (struct hd_news){.kind = HD_NEWS_ENDED};
    news.index = index;
    return news;
}

bool hd_ask_holder(const struct hd_holder *holder, const struct hd_request *request, int asker,
                   struct hd_buffer *answer, struct hd_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return hd_fail(error, HD_SYSTEM, "cannot start an analysis: %m");
    HD_AUTO_CLOSE int line = ends[0];
    HD_AUTO_BUFFER struct hd_buffer bytes = {0};
    hd_pack_request(request, &bytes);
    const bool is_sent = hd_send_parcel(holder->socket, "?", 1, ends[1]);
    close(ends[1]);
    if (!is_sent || !hd_write_all(line, bytes.at, bytes.count) || shutdown(line, SHUT_WR) != 0 ||
        !hd_read_to_end(line, asker, answer) || !answer->count ||
        answer->at[answer->count - 1] > HD_WRONG_CALL)
        return hd_fail(error, HD_SYSTEM,
                       "the analysis ended without an answer. If it ran out of memory, a shorter "
                       "range may do");
    const enum hd_error_kind kind = answer->at[--answer->count];
    return kind == HD_OK || hd_fail(error, kind, "%s", hd_buffer_text(answer));
}
