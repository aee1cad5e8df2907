#include "cli/hosting.h"

#include "base/units.h"
#include "collect/host.h"
#include "wire/hosting.h"

int hd_serve_probe(int argc, char **argv)
{
    static const struct {
        const char *name;
        int arguments;
        hd_probe_command *run;
    } commands[] = {{HD_HOST_COMMAND, 0, hd_host_recording},
                    {HD_CALIPER_HOST_COMMAND, 3, hd_host_caliper_configs},
                    {HD_CALIPER_CHECK_COMMAND, 1, hd_check_caliper_configs},
                    {HD_CALIPER_FLUSH_COMMAND, 5, hd_flush_caliper_configs}};
    int64_t pid;
    for (size_t i = 0; i < HD_COUNT(commands); i++) {
        if (argc == 3 + commands[i].arguments && strcmp(argv[1], commands[i].name) == 0 &&
            hd_parse_integer(argv[2], 1, INT32_MAX, &pid)) {
            hd_leave_program();
            return commands[i].run((int)pid, argv + 3);
        }
    }
    return -1;
}
