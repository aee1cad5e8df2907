// collector_process.h: the collector as a process: detached, and asleep until there is work.
#pragma once
#include "collect/collector.h"
#include "collect/messages.h"
#include "store/new_run.h"

#include <poll.h>
#include <signal.h>

/** Leaves the session, closes all descriptors but two, and sets up signals and limits. */
void hd_detach(int *run_fd, int *socket);
/** Leaves the core that a launcher has bound the rank to, in case another is idle. */
void hd_use_any_cpu(void);
/** The signal that asked the collector to end, or 0. */
int hd_end_signal(void);

/** Whether a snapshot has been asked for since the last call. */
bool hd_take_snapshot_signal(void);

struct hd_sleeper {
    HD_VECTOR(struct pollfd) watched; // The socket, the doorbell, then the kernel's rings.
    struct hd_control *control;
};

bool hd_sleeper_init(struct hd_sleeper *sleeper, struct hd_collector *collector, int socket,
                     struct hd_error *error);
/** Sleeps for at most `time`. With `wakeable`, probes may cut that short. True if the socket has
 * news. */
bool hd_sleep(struct hd_sleeper *sleeper, int64_t time, bool wakeable);
void hd_sleeper_forget_socket(struct hd_sleeper *sleeper);

#define HD_IDLE_SLEEP (10 * HD_ALERT_SLEEP)

struct hd_service {
    struct hd_collector collector;
    struct hd_sleeper sleeper;
    int socket, run_fd;
    const struct hd_new_run *run;
    bool is_named;
    int program_pid;
    uint32_t program_track;
    bool launcher_is_gone;
    int64_t orphaned_at;
    struct hd_message ending; // Its kind is HD_MESSAGE_ENDED once the program has ended.
};

static inline bool hd_program_has_ended(const struct hd_service *service)
{
    return service->ending.kind == HD_MESSAGE_ENDED;
}

// collector_choices.c. `refusal` says why perf_event is not used, if it is not.
bool hd_choose_sampler(struct hd_collector *collector, int launcher, struct hd_message *ready,
                       struct hd_error *refusal, struct hd_error *error);
bool hd_choose_triggers(struct hd_collector *collector, struct hd_error *refusal,
                        struct hd_error *error);

// collector_ending.c
/** Where the launcher gave no rank, the file takes the name of the one that MPI gave. */
bool hd_name_file(struct hd_service *service);
void hd_end_run(struct hd_service *service, struct hd_message *done);
