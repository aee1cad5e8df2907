// mangling.h: defines C++ functions in C, by the Itanium ABI, so that no C++ library is loaded.
#pragma once
#include "probe/caliper/caliper.h"

/** Exports a function of ours under a mangled name. */
#define HD_CXX_NAME(function, symbol) HD_CXX_NAME_AT(function, symbol, __COUNTER__)
#define HD_CXX_NAME_AT(function, symbol, number) HD_CXX_ALIAS(function, symbol, number)
#define HD_CXX_ALIAS(function, symbol, number)                           \
    extern HD_EXPORT __typeof__(function) alias_##number __asm__(symbol) \
        __attribute__((alias(#function)))

// Each has two names: one for a whole object, and one for a base.
#define HD_CXX_CONSTRUCTOR(function, class, parameters) \
    HD_CXX_NAME(function, class "C1E" parameters);      \
    HD_CXX_NAME(function, class "C2E" parameters)
#define HD_CXX_DESTRUCTOR(function, class) \
    HD_CXX_NAME(function, class "D1Ev");   \
    HD_CXX_NAME(function, class "D2Ev")

/** For one that returns an object. Ours takes its place as a first argument, and returns that. */
#ifdef __aarch64__
#define HD_CXX_RETURNING(function, symbol)                                                      \
    __asm__(".pushsection .text\n.p2align 2\n.globl " symbol "\n.type " symbol                  \
            ", %function\n" symbol                                                              \
            ":\nmov x3, x2\nmov x2, x1\nmov x1, x0\nmov x0, x8\nb " #function "\n.popsection"); \
    static __typeof__(function) function __attribute__((used))
#else
#define HD_CXX_RETURNING HD_CXX_NAME
#endif
