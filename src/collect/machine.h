// machine.h: what this machine allows, found by trying it.
#pragma once
#include <stddef.h>

enum hd_verdict { HD_WORKS, HD_LIMITED, HD_BROKEN };

struct hd_machine_check {
    const char *subject;
    enum hd_verdict verdict;
    char finding[700];
    const char *remedy; // May be NULL.
};

enum { HD_MOST_CHECKS = 20 };

/** Returns how many checks were made. HD_BROKEN means that `heddle record` cannot work. */
size_t hd_check_machine(struct hd_machine_check checks[HD_MOST_CHECKS]);
