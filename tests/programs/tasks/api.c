// api CASE: tasks that a program describes through heddle.h.
#include "../openmp/spin.h"

#include <heddle.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static heddle_task run(heddle_task task, int milliseconds)
{
    heddle_task_start(task);
    spin_ms(milliseconds);
    heddle_task_end(task);
    return task;
}

/** Work 140 ms. Span 80: a part, the grandchild that only the phase waits for, and the two last. */
static void serial(void)
{
    heddle_phase("first");
    for (int i = 0; i < 3; i++)
        run(heddle_task_create(HEDDLE_CURRENT_TASK, "part"), 20); // @part
    heddle_task_wait(HEDDLE_CURRENT_TASK, HEDDLE_CHILDREN);
    const heddle_task child = heddle_task_create(HEDDLE_CURRENT_TASK, "child");
    run(heddle_task_create(child, "grandchild"), 40);
    run(child, 0);
    heddle_task_wait(HEDDLE_CURRENT_TASK, HEDDLE_CHILDREN);
    spin_ms(20);
    heddle_phase("second");
    const heddle_task last = heddle_task_create(HEDDLE_CURRENT_TASK, "last");
    heddle_task_depend(last, run(heddle_task_create(HEDDLE_CURRENT_TASK, "before"), 10));
    run(last, 10);
    heddle_phase(NULL);
}

static void *resume(void *task)
{
    heddle_task_start(*(heddle_task *)task);
    spin_ms(5);
    heddle_end("across");
    heddle_task_end(*(heddle_task *)task);
    return NULL;
}

static void moved(void)
{
    heddle_task task = heddle_task_create(HEDDLE_CURRENT_TASK, "mover");
    heddle_task_start(task);
    heddle_begin("across");
    spin_ms(5);
    heddle_task_suspend(task);
    spin_ms(200);
    pthread_t thread;
    pthread_create(&thread, NULL, resume, &task);
    pthread_join(thread, NULL);
}

static void mistakes(void)
{
    const heddle_task one = heddle_task_create(HEDDLE_CURRENT_TASK, "one"),
                      other = heddle_task_create(HEDDLE_CURRENT_TASK, "other");
    heddle_task_depend(one, other);
    heddle_task_depend(other, one);
    heddle_task_depend(one, one);
    heddle_task_depend(one, 987654321);
    run(one, 2);
    run(other, 2);
    heddle_task_end(one);
    heddle_task_start(987654321);
    heddle_task_wait_end(other);
    heddle_task_create(987654321, NULL);
}

static void names(void)
{
    static char longest[3001];
    memset(longest, 'w', sizeof longest - 1);
    const char *labels[] = {"say \"hi\"",
                            "back\\slash\\N\\",
                            "<b>&amp; & </svg>",
                            "'; drop table tasks; --",
                            "line\nbreak\x1b[31m",
                            "bad\xff",
                            "Größe 行列",
                            "=1+1",
                            longest};
    heddle_task before = 0;
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        const heddle_task task =
            heddle_task_create_at(HEDDLE_CURRENT_TASK, labels[i], labels[i], 1);
        if (before)
            heddle_task_depend(task, before);
        before = run(task, 1);
    }
}

static void numbered(void)
{
    for (int i = 0; i < 12000; i++) {
        char label[20];
        snprintf(label, sizeof label, "task %d", i);
        run(heddle_task_create(HEDDLE_CURRENT_TASK, label), 0);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"serial", serial},
                 {"moved", moved},
                 {"mistakes", mistakes},
                 {"names", names},
                 {"numbered", numbered}};
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
