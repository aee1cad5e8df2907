#pragma once
#ifdef __x86_64__
#include "probe/cpu_x86_64.h"
#else
#include "probe/cpu_aarch64.h"
#endif
