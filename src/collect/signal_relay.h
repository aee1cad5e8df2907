// signal_relay.h: makes a signal that is sent to `heddle record` reach the program, once.
//
// A signal for the whole process group (Ctrl-C, mpirun, timeout) reaches the program by itself,
// and a second copy may mean "quit now" to it. Nothing in a signal tells the two cases apart, so
// a witness stands in the same group: what it gets too is not passed on.
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

struct hd_signal_relay {
    sigset_t relayed, original_mask;
    struct sigaction original_child_action;
    int witness, socket;
    int diverted_signal, diverted_to; // That signal, if not 0, goes to this process instead.
    bool saw_ctrl_c;
};

/** Blocks the signals, which then wait for hd_relay_until_exit(). */
void hd_relay_begin(struct hd_signal_relay *relay);
/** In the program's process: makes signals as they were before hd_relay_begin(). */
void hd_relay_restore(const struct hd_signal_relay *relay);
/** Returns the program's wait status. */
int hd_relay_until_exit(struct hd_signal_relay *relay, int program, struct rusage *usage);
/** Signals that came for a program that has ended are dropped. Later ones are ours again. */
void hd_relay_end(struct hd_signal_relay *relay);
