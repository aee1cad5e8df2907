#include "base/spelling.h"

#include "base/memory.h"

#include <string.h>

size_t hd_spelling_distance(const char *typed, const char *known)
{
    enum { LONGEST = 32 };
    const size_t length = strlen(known);
    if (length >= LONGEST || strlen(typed) >= LONGEST)
        return LONGEST;
    size_t edits[LONGEST]; // From what has been typed so far to each start of `known`.
    for (size_t j = 0; j <= length; j++)
        edits[j] = j;
    for (size_t i = 0; typed[i]; i++) {
        size_t diagonal = edits[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (typed[i] != known[j - 1]),
                         shifted = HD_MIN(edits[j], edits[j - 1]) + 1;
            diagonal = edits[j];
            edits[j] = HD_MIN(replaced, shifted);
        }
    }
    return edits[length];
}

bool hd_is_near(const char *typed, const char *known)
{
    return hd_spelling_distance(typed, known) <= (strlen(known) > 3 ? 2 : 1);
}
