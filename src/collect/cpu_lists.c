#include "collect/cpu_lists.h"

#include "base/bytes.h"

void hd_print_cpu_list(struct hd_buffer *text, const cpu_set_t *cpus)
{
    const char *comma = "";
    for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
        for (last = first;
             CPU_ISSET(last, cpus) && last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus);)
            last++;
        if (!CPU_ISSET(first, cpus))
            continue;
        hd_buffer_print(text, "%s%d", comma, first);
        if (last > first)
            hd_buffer_print(text, "-%d", last);
        comma = ",";
    }
}

bool hd_cpu_list_holds(struct hd_bytes list, int cpu)
{
    for (uint64_t first, last; hd_take_number(&list, 10, &first); hd_take(&list, ",")) {
        if (!hd_take(&list, "-") || !hd_take_number(&list, 10, &last))
            last = first;
        if ((uint64_t)cpu >= first && (uint64_t)cpu <= last)
            return true;
    }
    return false;
}
