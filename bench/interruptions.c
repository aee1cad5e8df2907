// Reads the clock for a second, and prints the share of that time which went by in gaps: the time
// that interrupts, and so a sampler, took from the thread.
#include <stdint.h>
#include <stdio.h>
#include <time.h>

// A longer gap is the scheduler's or the hypervisor's doing, and would drown the rest.
enum { SHORTEST_GAP_NS = 500, LONGEST_GAP_NS = 200000, STACK_IN_USE = 8 << 10 };

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int main(void)
{
    // A sample copies the stack, so there is as much of it as LAMMPS has.
    volatile uint8_t frames[STACK_IN_USE] = {0};
    int64_t in_gaps = frames[0], counted = 0;
    for (int64_t before = now_ns(), after; counted < 1000000000; before = after) {
        after = now_ns();
        if (after - before < LONGEST_GAP_NS) {
            counted += after - before;
            in_gaps += after - before >= SHORTEST_GAP_NS ? after - before : 0;
        }
    }
    printf("%f\n", (double)in_gaps / (double)counted);
    return 0;
}
