#include "base/counter_names.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define CACHE(cache, operation, result)                                                         \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

const struct hd_counter_name hd_counter_names[] = {
    {"page-faults", " faults ", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", " cs ", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", " migrations ", SOFTWARE(CPU_MIGRATIONS)},
    {"task-clock", "", SOFTWARE(TASK_CLOCK)},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK)},
    {"cycles", " cpu-cycles PAPI_TOT_CYC ", HARDWARE(CPU_CYCLES)},
    {"instructions", " PAPI_TOT_INS ", HARDWARE(INSTRUCTIONS)},
    {"ref-cycles", " PAPI_REF_CYC ", HARDWARE(REF_CPU_CYCLES)},
    {"branches", " branch-instructions PAPI_BR_INS ", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", " PAPI_BR_MSP ", HARDWARE(BRANCH_MISSES)},
    {"cache-references", " PAPI_L3_TCA ", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", " PAPI_L3_TCM ", HARDWARE(CACHE_MISSES)},
    {"stalled-cycles-frontend", "", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", " PAPI_RES_STL ", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", " PAPI_LD_INS PAPI_L1_DCR ", CACHE(L1D, READ, ACCESS)},
    {"L1-dcache-load-misses", " PAPI_L1_DCM PAPI_L1_LDM ", CACHE(L1D, READ, MISS)},
    {"L1-dcache-stores", " PAPI_SR_INS PAPI_L1_DCW ", CACHE(L1D, WRITE, ACCESS)},
    {"L1-dcache-store-misses", " PAPI_L1_STM ", CACHE(L1D, WRITE, MISS)},
    {"L1-icache-load-misses", " PAPI_L1_ICM ", CACHE(L1I, READ, MISS)},
    {"LLC-loads", " PAPI_L3_DCR ", CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", " PAPI_L3_LDM ", CACHE(LL, READ, MISS)},
    {"LLC-stores", " PAPI_L3_DCW ", CACHE(LL, WRITE, ACCESS)},
    {"LLC-store-misses", " PAPI_L3_STM ", CACHE(LL, WRITE, MISS)},
    {"dTLB-loads", "", CACHE(DTLB, READ, ACCESS)},
    {"dTLB-load-misses", " PAPI_TLB_DM ", CACHE(DTLB, READ, MISS)},
    {"iTLB-load-misses", " PAPI_TLB_IM ", CACHE(ITLB, READ, MISS)},
    {0},
};

const struct hd_counter_name *hd_find_counter_name(const char *name)
{
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %s ", name);
    for (const struct hd_counter_name *known = hd_counter_names; known->name; known++)
        if (strcasecmp(known->name, name) == 0 ||
            (!strchr(name, ' ') && strcasestr(known->others, spaced)))
            return known;
    return NULL;
}
