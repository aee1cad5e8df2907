// stay.h: the launcher's part in attaching to a running process.
#pragma once
#include "collect/recording.h"

/** Says why a process cannot be looked into, and names the setting. */
bool hd_check_running(int pid, struct hd_error *error);
/** From now on the signals that end a stay are kept for hd_stay(). */
void hd_hold_signals(void);
/** Returns after the duration, unless that is 0; at such a signal; or when the process or the
 * collector has ended. */
void hd_stay(int pid, int64_t duration, int collector);
