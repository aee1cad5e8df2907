// Calls that an exception ends, with only a region or a mark to show it.
#include <heddle.h>
#include <unistd.h>

extern "C" __attribute__((noinline)) void fails(int milliseconds)
{
    usleep(milliseconds * 1000);
    throw 1;
}

int main()
{
    try {
        fails(0);
    } catch (int) {
        HEDDLE_SCOPE("recover");
        usleep(50000);
    }
    try {
        HEDDLE_SCOPE("attempt");
        fails(0);
    } catch (int) {
        usleep(50000);
    }
    try {
        fails(200);
    } catch (int) {
        heddle_mark("caught");
        usleep(300000);
    }
}
