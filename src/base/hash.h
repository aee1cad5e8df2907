// hash.h: xxHash, inlined, for tables and checksums.
#pragma once
#ifndef __clang_analyzer__ // The analyser would spend its time inside the library.
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>
