// Says that it is ready, and once stdin ends, how many SIGRTMIN it got. Those are never merged.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t count;

static void on_signal(int number)
{
    count += number == SIGRTMIN;
    if (write(STDOUT_FILENO, "got one\n", 8) != 8)
        _exit(1);
}

int main(void)
{
    signal(SIGRTMIN, on_signal);
    puts("ready");
    fflush(stdout);
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;)
        continue;
    printf("%d\n", count);
    return 0;
}
