// perf_registers.h: the registers of perf_event's samples, on this kind of CPU.
#pragma once

#ifdef __x86_64__
#include "stacks/perf_registers_x86_64.h"
#else
#include "stacks/perf_registers_aarch64.h"
#endif
