// libomp.h: finds LLVM's OpenMP runtime, which can stand in for gcc's.
#pragma once
#include "base/error.h"

#define HD_LIBOMP_VARIABLE "HEDDLE_LIBOMP"
#define HD_HOW_TO_GET_LIBOMP \
    "Install LLVM's libomp (Debian: libomp-dev), or name its file in " HD_LIBOMP_VARIABLE

/** Its path, for the caller to free; or NULL. It is an error only if the user named a bad one. */
char *hd_find_libomp(struct hd_error *error);
