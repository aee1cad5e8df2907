// With -fnon-call-exceptions: a fault becomes an exception, which must find the function's tables.
#include "../sampling/spin.h"

#include <csignal>
#include <cstdio>

#define CALLED extern "C" REAL_FRAME

CALLED int load(const int *address) { return *address; }

CALLED int guarded(const int *address)
{
    try {
        return *address + load(address);
    } catch (int) {
        return -1;
    }
}

static const int *volatile nowhere;

static void on_fault(int) { throw 0; }

int main()
{
    struct sigaction action = {};
    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    const int one = 1;
    int sum = guarded(&one) + guarded(nowhere);
    try {
        sum += load(nowhere);
    } catch (int) {
        sum += 10;
    }
    std::printf("%d\n", sum);
}
