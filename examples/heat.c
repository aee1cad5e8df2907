// Heat spreads over a plate, in two threads. There are two things for a profile to find: the first
// thread has three times the rows of the second, and the residual walks the grid against its grain.
//
//     heddle record -- ./heat && heddle report
#include <heddle.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

enum { SIZE = 1024, STEPS = 300, STEPS_PER_CHECK = 10 };

struct strip {
    int first_row, end_row;
    const char *name;
};

static double plates[2][SIZE][SIZE];
static pthread_barrier_t step_is_done;

static __attribute__((noinline)) void relax(double to[SIZE][SIZE], double from[SIZE][SIZE],
                                            const struct strip *strip)
{
    HEDDLE_SCOPE("relax");
    for (int y = strip->first_row; y < strip->end_row; y++)
        for (int x = 1; x < SIZE - 1; x++)
            to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
}

static __attribute__((noinline)) double residual(void)
{
    HEDDLE_SCOPE("residual");
    double sum = 0;
    for (int x = 0; x < SIZE; x++)
        for (int y = 0; y < SIZE; y++)
            sum += fabs(plates[0][y][x] - plates[1][y][x]);
    return sum;
}

static void wait_for_other_thread(void)
{
    HEDDLE_SCOPE("wait");
    pthread_barrier_wait(&step_is_done);
}

static void *solve(void *own_strip)
{
    const struct strip *strip = own_strip;
    heddle_label("strip", strip->name);
    HEDDLE_SCOPE("solve");
    for (int step = 1; step <= STEPS; step++) {
        relax(plates[step % 2], plates[1 - step % 2], strip);
        wait_for_other_thread();
        if (step % STEPS_PER_CHECK)
            continue;
        if (strip->first_row == 1)
            heddle_counter("residual", residual());
        wait_for_other_thread();
    }
    return NULL;
}

int main(void)
{
    heddle_metadata("grid", "1024 x 1024");
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            plates[0][y][x] = plates[1][y][x] = y == 0 ? 100 : 20;
    heddle_mark("plate is ready");

    struct strip upper = {1, SIZE * 3 / 4, "upper"}, lower = {SIZE * 3 / 4, SIZE - 1, "lower"};
    pthread_t helper;
    if (pthread_barrier_init(&step_is_done, NULL, 2) != 0 ||
        pthread_create(&helper, NULL, solve, &lower) != 0)
        return 1;
    solve(&upper);
    pthread_join(helper, NULL);
    printf("ten rows from the hot edge: %.2f degrees\n", plates[0][10][SIZE / 2]);
    return 0;
}
