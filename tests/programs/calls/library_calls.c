// Calls functions of the C library a known number of times.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile double half = 0.5;
static char *volatile text = "woven";

int main(void)
{
    double sum = 0;
    for (int i = 0; i < 100; i++)
        sum += sin(half) + (double)strlen(text) + (strchr(text, 'v') != NULL);
    if (!fork()) {
        usleep(50000);
        _exit(0);
    }
    waitpid(-1, NULL, 0); // It jumps on to wait4.
    printf("%.3f\n", sum);
    return 0;
}
