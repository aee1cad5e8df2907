// make_trace MEGABYTES: prints Chrome trace JSON of that size, and on stderr how many slices it
// has.
//
// Eight threads take turns at running call trees. As in Chrome's own, a slice is told once it has
// ended, so children come before their parents. A tenth have arguments.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8, DEEPEST = 6, NAMES_OF_A_DEPTH = 4 };

static uint64_t random_state = 1;
static int64_t written, slices;

static unsigned below(unsigned limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

static void run_slice(unsigned thread, int64_t *now, unsigned depth)
{
    const int64_t start = *now;
    const unsigned name = below(NAMES_OF_A_DEPTH);
    for (unsigned children = depth < DEEPEST ? below(4) : 0; children; children--) {
        *now += 1 + below(2000);
        run_slice(thread, now, depth + 1);
    }
    *now += 1 + below(20000);
    written += printf("%s\n{\"pid\":4711,\"tid\":%u,\"ts\":%" PRId64
                      ".%03d,\"ph\":\"X\",\"cat\":\"solver\","
                      "\"name\":\"Layer%u::step_%u\",\"dur\":%" PRId64 ".%03d,\"args\":{",
                      slices++ ? "," : "", 4711 + thread, start / 1000, (int)(start % 1000), depth,
                      name, (*now - start) / 1000, (int)((*now - start) % 1000));
    written +=
        below(10) ? printf("}}") : printf("\"block\":%u,\"src\":\"solver/step.cc\"}}", below(16));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    int64_t clocks[THREADS] = {0};
    printf("{\"traceEvents\":[");
    while (written < strtoll(argv[1], NULL, 10) * 1000000) {
        const unsigned thread = below(THREADS);
        clocks[thread] += 1000;
        run_slice(thread, &clocks[thread], 0);
    }
    printf("\n]}\n");
    fprintf(stderr, "%" PRId64 "\n", slices);
    return 0;
}
