/* Built twice, with -DP=alpha and -DP=omega: the same layout under different names. */
#include "cf.h"
#define JOIN2(a, b) a##b
#define JOIN(a, b) JOIN2(a, b)

FN void JOIN(P, _inner)(void (*back)(void))
{
    back();
    NO_TAIL();
}
FN void JOIN(P, _entry)(void (*back)(void))
{
    JOIN(P, _inner)(back);
    NO_TAIL();
}
