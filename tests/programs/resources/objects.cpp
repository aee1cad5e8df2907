// C++'s ways to allocate.
#include "check.h"

#include <new>

struct alignas(256) Wide {
    char bytes[512];
};

static REAL void objects()
{
    for (int i = 0; i < 100; i++) {
        long *one = new long, *many = new long[10];
        Wide *wide = new (std::nothrow) Wide;
        KEEP(one);
        KEEP(many);
        KEEP(wide);
        delete one;
        delete wide;
        if (i)
            delete[] many;
    }
}

int main()
{
    try {
        volatile size_t too_much = size_t(1) << 60;
        KEEP(operator new(too_much));
        return 1; // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it has thrown.
    } catch (const std::bad_alloc &) {
        objects();
    }
}
