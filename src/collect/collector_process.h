// collector_process.h: the collector as a process: detached, and asleep until there is work.
#pragma once
#include "collect/collector.h"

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
