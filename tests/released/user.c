// Uses all of heddle.h. A build of it against each release is kept, and has to go on working.
#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) double harmonic(long terms)
{
    double sum = 0;
    for (volatile long i = 1; i <= terms; i++)
        sum += 1.0 / (double)i;
    return sum;
}

static heddle_task run_task(heddle_task parent, const char *label, heddle_task before)
{
    const heddle_task task = heddle_task_create(parent, label);
    if (before)
        heddle_task_depend(task, before);
    heddle_task_start(task);
    heddle_counter("sum", harmonic(2000000));
    heddle_task_end(task);
    return task;
}

static void run_tasks(void)
{
    heddle_phase("tasks");
    const heddle_task root = heddle_task_create(0, "root");
    heddle_task_start(root);
    heddle_task_suspend(root);
    run_task(root, "second", run_task(root, "first", 0));
    heddle_task_start(root);
    heddle_task_wait_begin(root, HEDDLE_CHILDREN);
    heddle_task_wait_end(root);
    heddle_task_wait(root, HEDDLE_DESCENDANTS);
    heddle_task_end(root);
}

int main(void)
{
    heddle_metadata("mesh", "fine");
    for (int step = 0; step < 3; step++) {
        heddle_label("step", step ? "later" : "first");
        HEDDLE_SCOPE("step");
        heddle_begin("wait");
        void *volatile block = malloc(1000);
        usleep(5000);
        free(block);
        heddle_end("wait");
        heddle_mark("done");
    }
    heddle_label("step", NULL);
    run_tasks();
    heddle_snapshot("the end");
    heddle_pause();
    heddle_mark("unseen");
    heddle_resume();
    printf("%.3f\n", harmonic(1000));
    return 0;
}
