// Stands for "app" and "server" in the manual, whose commands name these functions.
#include "../openmp/spin.h"

#include <math.h>
#include <unistd.h>

static volatile double result;

__attribute__((noinline)) static void dgemm_(void) { result = result * 2; }
__attribute__((noinline)) static void solve(void) { spin_ms(4); }
__attribute__((noinline)) static void on_timeout(void) { result = sin(result + 1); }

__attribute__((noinline)) static void handle_request(int number)
{
    solve();
    dgemm_();
    usleep(number % 5 ? 1000 : 25000);
    on_timeout();
}

/** With "serve" it goes on until it is ended. */
int main(int argc, char **argv)
{
    for (int number = 0; number < 12 || (argc == 2 && *argv[1] == 's'); number++)
        handle_request(number);
    return 0;
}
