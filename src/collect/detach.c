#include "base/file.h"
#include "collect/collector_process.h"
#include "store/folder.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static volatile sig_atomic_t end_signal, snapshot_signal;

int hd_end_signal(void) { return end_signal; }

static void on_end_signal(int signal) { end_signal = signal; }

bool hd_take_snapshot_signal(void)
{
    return __atomic_exchange_n(&snapshot_signal, 0, __ATOMIC_RELAXED);
}

static void on_snapshot_signal(int signal) { snapshot_signal = signal; }

/** A binary that is overwritten while we have it mapped reads as zeros from then on. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    const size_t page = getpagesize();
    void *start = (char *)info->si_addr - (uintptr_t)info->si_addr % page;
    if (info->si_code != BUS_ADRERR ||
        mmap(start, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        signal(number, SIG_DFL);
}

static void set_up_signals(void)
{
    // A batch system sends its warnings to every process of the job; they are not meant for us.
    static const int ignored[] = {SIGHUP, SIGPIPE, SIGUSR1, SIGALRM, SIGXFSZ, SIGQUIT};
    for (size_t i = 0; i < HD_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    static const int ending[] = {SIGTERM, SIGINT, SIGXCPU};
    for (size_t i = 0; i < HD_COUNT(ending); i++)
        sigaction(ending[i], &(struct sigaction){.sa_handler = on_end_signal}, NULL);
    sigaction(HD_SNAPSHOT_SIGNAL,
              &(struct sigaction){.sa_handler = on_snapshot_signal, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void hd_detach(int *run_fd, int *socket)
{
    setsid();
    prctl(PR_SET_NAME, "heddle-collect", 0, 0, 0);
    set_up_signals();
    // Whoever reads the program's output waits for every copy of it to close.
    *run_fd = fcntl(*run_fd, F_DUPFD_CLOEXEC, 3);
    *socket = fcntl(*socket, F_DUPFD_CLOEXEC, 3);
    hd_close_other_descriptors((int[]){*run_fd, *socket}, 2);
    for (int fd = 0; fd < 3; fd++)
        open("/dev/null", O_RDWR);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    hd_show_writer_state(*run_fd, HD_WRITER_AT_WORK);
}

void hd_use_any_cpu(void)
{
    cpu_set_t all; // The kernel keeps those that the job may use.
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
}
