// hosting.h: the commands that probes run; see wire/hosting.h.
#pragma once

/** Returns the exit status, or -1 if the words name none of them. */
int hd_serve_probe(int argc, char **argv);

typedef int hd_probe_command(int pid, char **arguments);
hd_probe_command hd_host_recording, hd_host_caliper_configs, hd_check_caliper_configs,
    hd_flush_caliper_configs;
