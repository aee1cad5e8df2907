// A user of Caliper's C++ macros and classes, with its configs as the argument.
#include <caliper/cali-manager.h>
#include <caliper/cali.h>

#include <cstdio>

static void solve()
{
    CALI_CXX_MARK_FUNCTION;
    CALI_CXX_MARK_LOOP_BEGIN(steps, "steps");
    for (int step = 0; step < 3; step++) {
        CALI_CXX_MARK_LOOP_ITERATION(steps, step);
        try {
            CALI_CXX_MARK_SCOPE("attempt");
            throw 1;
        } catch (int) {
            const cali::Annotation::Guard guard(
                cali::Annotation("stage", CALI_ATTR_NESTED).begin("recover"));
        }
    }
}

int main(int, char **argv)
{
    cali::ConfigManager manager;
    if (!manager.add(argv[1]))
        std::puts(manager.error_msg().c_str());
    cali::ConfigManager copy = manager;
    copy.start();
    solve();
    manager.flush();
}
