// cpu.h: all of the probes that depends on the CPU.
#pragma once
#ifdef __x86_64__
#include "probe/cpu_x86_64.h"
#else
#include "probe/cpu_aarch64.h"
#endif

#if defined(__x86_64__) && !defined(HD_WRITES_PORTABLY) // ThreadSanitizer cannot see into assembly.
#include "probe/writing_x86_64.h"
#else
#include "probe/writing_portable.h"
#endif
