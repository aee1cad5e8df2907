// messages.h: what `record` and its collector tell each other over their socket.
#pragma once
#include "collect/recording.h"
#include "store/new_run.h"

enum hd_message_kind {
    // From the collector.
    HD_MESSAGE_READY,    // `text` may hold a notice for the user.
    HD_MESSAGE_FAILED,   // `text` says why it cannot start.
    HD_MESSAGE_PROGRESS, // While it names the last addresses.
    HD_MESSAGE_DONE,     // `text` says why recording ended early, if it did.
    // To the collector.
    HD_MESSAGE_STARTED, // From the program's process, just before exec.
    HD_MESSAGE_HELD, // The program is stopped after exec. The message comes back when it may go on.
    HD_MESSAGE_ENDED,
};

struct hd_message {
    enum hd_message_kind kind;
    int pid, wait_status; // The second is negative if it is not known.
    int segment;
    uint64_t cookie;
    enum hd_sampler sampler;
    int64_t time; // CLOCK_MONOTONIC.
    int64_t cpu_time, peak_resident;
    double fraction;
    char text[600];
};

bool hd_send_message(int socket, const struct hd_message *message);
/** 1 for a message, 0 if the other side has gone, -1 if `wait` is false and none is there. */
int hd_receive_message(int socket, struct hd_message *message, bool wait);

/** Becomes the collector of everything that `launcher` starts from now on. */
_Noreturn void hd_become_collector(const struct hd_record_options *options,
                                   const struct hd_new_run *run, int socket, int launcher);
