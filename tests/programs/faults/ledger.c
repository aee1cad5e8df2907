// ledger FILE marks|regions: two threads compute a checksum, and write an event or two at each
// step.
//
// FILE holds how many events each thread has begun and finished writing, so that this is known
// after a kill. The program prints its pid, and works until stdin ends.
#include "../sampling/spin.h"

#include <fcntl.h>
#include <heddle.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 2, STEPS_OF_A_ROUND = 20000 };

struct account {
    volatile uint64_t begun, finished;
    uint64_t checksum, rounds_that_differ, unused[4];
};

static bool has_regions;
static volatile bool is_over;

REAL_FRAME static uint64_t mix(uint64_t state) { return state * 6364136223846793005u + 1; }

#define WRITE(account, event) ((account)->begun++, (event), (account)->finished++)

static uint64_t run_round(struct account *account)
{
    uint64_t state = 1;
    for (int step = 0; step < STEPS_OF_A_ROUND; step++) {
        WRITE(account, has_regions ? heddle_begin("step") : heddle_mark("step"));
        state = mix(state);
        if (has_regions)
            WRITE(account, heddle_end("step"));
    }
    return state;
}

static void *work(void *argument)
{
    struct account *account = argument;
    account->checksum = run_round(account);
    while (!is_over) {
        account->rounds_that_differ += run_round(account) != account->checksum;
        usleep(2000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const int fd = argc == 3 ? open(argv[1], O_RDWR) : -1;
    struct account *accounts =
        mmap(NULL, THREADS * sizeof *accounts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (fd < 0 || accounts == MAP_FAILED)
        return 2;
    has_regions = strcmp(argv[2], "regions") == 0;
    printf("%d\n", getpid());
    fflush(stdout);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, &accounts[i]) != 0)
            return 2;
    getchar();
    is_over = true;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%lx %lu\n", accounts[i].checksum, accounts[i].rounds_that_differ);
    }
    return 0;
}
