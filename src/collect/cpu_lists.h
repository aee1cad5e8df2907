// cpu_lists.h: sets of CPUs as the kernel writes them, such as "0-3,8".
#pragma once
#include "base/buffer.h"

#include <sched.h>

void hd_print_cpu_list(struct hd_buffer *text, const cpu_set_t *cpus);
bool hd_cpu_list_holds(struct hd_bytes list, int cpu);
