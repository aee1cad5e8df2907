#include "base/launcher.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/units.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_JOB_VARIABLES = 4, MOST_ANCESTORS = 16 };

/** Slurm comes last, since an mpirun within a batch job inherits its variables. */
static const struct launcher {
    const char *rank, *ranks;
    const char *job[MOST_JOB_VARIABLES];
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", {"MPIRUN_ID", "PMI_JOBID"}},
    {"PALS_RANKID", "PMI_SIZE", {"PALS_APID"}},
    {"ALPS_APP_PE", "PMI_SIZE", {"ALPS_APP_ID"}},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"PMI_ID", "PMI_SIZE", {"SLURM_JOB_ID"}},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}},
    {"SLURM_PROCID", "SLURM_NTASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

static int64_t number_in(const char *variable, int64_t most, int64_t otherwise)
{
    const char *text = getenv(variable);
    int64_t number;
    return text && hd_parse_integer(text, 0, most, &number) ? number : otherwise;
}

static uint64_t mix(uint64_t key, const char *text)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), key) : key;
}

static int parent_of(int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    HD_AUTO_BUFFER struct hd_buffer status = {0};
    const char *line =
        hd_read_file(path, &status) ? strstr(hd_buffer_text(&status), "\nPPid:") : NULL;
    return line ? (int)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

/** MPICH's launcher gives a job no id, but each of its proxies is told where the first listens. */
static uint64_t mix_control_port(uint64_t key)
{
    static const char flag[] = "--control-port";
    HD_AUTO_BUFFER struct hd_buffer words = {0};
    for (int pid = getppid(), i = 0; pid > 0 && i < MOST_ANCESTORS; pid = parent_of(pid), i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
        const char *text = hd_read_file(path, &words) ? hd_buffer_text(&words) : NULL;
        const char *found = text ? memmem(text, words.count, flag, sizeof flag) : NULL;
        if (found)
            return mix(key, found + sizeof flag);
    }
    return key;
}

struct hd_placement hd_find_placement(void)
{
    // A batch script, and the shell of an allocation, have Slurm's variables but are no step.
    enum { LAST_REAL_STEP = INT32_MAX };
    const size_t count = HD_COUNT(launchers) - (number_in("SLURM_STEP_ID", LAST_REAL_STEP, -1) < 0);
    for (const struct launcher *launcher = launchers; launcher < launchers + count; launcher++) {
        const int64_t rank = number_in(launcher->rank, HD_MOST_RANKS - 1, -1),
                      ranks = number_in(launcher->ranks, HD_MOST_RANKS, 0);
        if (rank < 0)
            continue;
        struct hd_placement placement = {true, rank, ranks > rank ? ranks : 0, ranks};
        for (size_t i = 0; i < MOST_JOB_VARIABLES && launcher->job[i]; i++)
            placement.job = mix(placement.job, getenv(launcher->job[i]));
        if (hd_starts_with(launcher->rank, "PMI_"))
            placement.job = mix_control_port(placement.job);
        return placement;
    }
    return (struct hd_placement){0};
}

bool hd_launcher_is_near(void)
{
    for (char **entry = environ; *entry; entry++)
        if (hd_starts_with(*entry, "PMI_") || hd_starts_with(*entry, "PMIX_"))
            return true;
    return false;
}

int hd_launcher_descriptor(void) { return (int)number_in("PMI_FD", INT32_MAX, -1); }

/** A launcher that ends the job drops what it has not yet read of our messages. */
static void wait_until_stderr_is_read(void)
{
    enum { MILLISECONDS = 1000 };
    int unread;
    for (int i = 0; i < MILLISECONDS && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread; i++)
        usleep(1000);
}

void hd_abort_job(int status)
{
    if (!getenv("MPI_LOCALRANKID")) // Other launchers speak PMI too, but end the job themselves.
        return;
    wait_until_stderr_is_read();
    char line[64];
    const int size = snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    send(hd_launcher_descriptor(), line, size, MSG_NOSIGNAL | MSG_DONTWAIT);
}
