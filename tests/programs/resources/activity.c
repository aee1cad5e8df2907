// Input and output, faults and waits whose figures are known.
#define _GNU_SOURCE
#include "check.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };

static char block[PAGE];

static REAL void write_plainly(void)
{
    const int fd = open("plain ø.dat", O_CREAT | O_RDWR, 0600);
    for (int i = 0; i < 10; i++)
        CHECK(write(fd, block, 1000) == 1000);
    CHECK(writev(fd, (struct iovec[]){{block, 5}, {block, 6}}, 2) == 11 && fsync(fd) == 0);
    CHECK(pread(fd, block, PAGE, 10000) == 11);
    close(fd);
}

/** It gets the descriptor that the one before had. */
static REAL void use_stdio(void)
{
    FILE *file = fopen("text", "w+");
    setvbuf(file, block, _IOFBF, sizeof block);
    for (int i = 0; i < 1024; i++)
        fprintf(file, "%7d\n", i);
    rewind(file);
    while (getc_unlocked(file) != EOF)
        continue;
    fclose(file);
}

static void files(void)
{
    heddle_begin("save");
    write_plainly();
    heddle_end("save");
    use_stdio();
    char name[256] = "";
    memset(name, 'x', 200);
    CHECK(sendfile(creat(name, 0600), open("text", O_RDONLY), NULL, 100) == 100);
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0)
        _exit(usleep(100000) || write(ends[1], "abc", 3) != 3);
    CHECK(read(ends[0], block, PAGE) == 3);
    CHECK(wait(NULL) > 0); // Or the run may end before the child's write has returned.
    CHECK(read(99, block, 1) < 0 && errno == EBADF);
}

static REAL void touch(int pages)
{
    char *memory = mmap(NULL, (size_t)pages * PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, (size_t)pages * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < (size_t)pages; i++)
        ((volatile char *)memory)[i * PAGE] = 1;
}

static REAL void nap(long microseconds)
{
    CHECK(nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL) == 0);
}

static REAL void touch_many(void)
{
    touch(3000);
    KEEP(0);
}

static void faults(void)
{
    heddle_begin("warm");
    touch(1);
    nap(1);
    heddle_end("warm");
    heddle_begin("many");
    touch_many();
    heddle_end("many");
    heddle_begin("few");
    touch(7);
    heddle_end("few");
    heddle_begin("naps");
    for (int i = 0; i < 20; i++)
        nap(1000);
    heddle_end("naps");
}

static double timed_nap(long microseconds)
{
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    nap(microseconds);
    clock_gettime(CLOCK_MONOTONIC, &after);
    return (double)(after.tv_sec - before.tv_sec) * 1e9 + (double)(after.tv_nsec - before.tv_nsec);
}

static REAL void brief(double *sum) { *sum += timed_nap(100); }
static REAL void longer(double *sum) { *sum += timed_nap(450); }

static void short_waits(void)
{
    double sums[2] = {0};
    heddle_begin("naps");
    for (int i = 0; i < 1200; i++) {
        brief(&sums[0]);
        longer(&sums[1]);
    }
    heddle_end("naps");
    printf("%.0f %.0f\n", sums[0], sums[1]);
}

static REAL void with_alloca(size_t size)
{
    KEEP(memset(alloca(size), 0, size));
    CHECK(read(STDIN_FILENO, block, 0) == 0 && usleep(100000) == 0);
}

static void unknown_frame(void)
{
    volatile size_t size = 3000;
    with_alloca(size);
    KEEP(0);
}

static REAL void spin(int depth, long rounds)
{
    char pad[1000];
    KEEP(memset(pad, 0, 1));
    for (long i = 0; !depth && i < rounds; i++)
        KEEP(i);
    if (depth)
        spin(depth - 1, rounds);
    KEEP(pad);
}

static REAL void long_way(void)
{
    spin(100, 900000);
    KEEP(0);
}

static REAL void short_way(void)
{
    spin(100, 100000);
    KEEP(1);
}

/** Two deep stacks take turns, and differ only beyond what a sample copies. */
static void two_ways(void)
{
    for (int i = 0; i < 1500; i++) {
        long_way();
        short_way();
    }
}

int main(int argc, char **argv)
{
    return run_way(argc, argv,
                   (struct way[]){{"files", files},
                                  {"faults", faults},
                                  {"short_waits", short_waits},
                                  {"unknown_frame", unknown_frame},
                                  {"two_ways", two_ways},
                                  {0}});
}
