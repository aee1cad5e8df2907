// The planner of patches, on any bytes as code. Whatever it decides, its doors must be sound.
#include "../made_up_binary.h"
#include "fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct made_up_plan plan;
    plan_made_up_binary(&plan, data, size);
    if (!doors_are_sound(&plan))
        abort();
    made_up_plan_deinit(&plan);
    return 0;
}
