// hosting.h: how a program that no launcher has started gets itself recorded.
//
// A probe runs `heddle` with one of these commands, as no child of the program's, and reads its
// reply. One that starts a recording replies with the value of HD_SEGMENT_VARIABLE. It stays on as
// the host, which does what `heddle record` does once the program has ended.
#pragma once

/** Holds options of `heddle record`, or 1. */
#define HD_RECORD_VARIABLE "HEDDLE_RECORD"

enum { HD_REPLY_DESCRIPTOR = 3, HD_LONGEST_REPLY = 700 };

// Each takes the program's pid first.
#define HD_HOST_COMMAND "_host"
#define HD_CALIPER_HOST_COMMAND "_caliper-host"   // CALI_CONFIG; a manager's configs and defaults.
#define HD_CALIPER_CHECK_COMMAND "_caliper-check" // Configs. The reply is what is wrong with them.
/** Configs; defaults; the run's folder; the flush's number; "START END " for each range of time. */
#define HD_CALIPER_FLUSH_COMMAND "_caliper-flush"

/** Ends each string of configs, and the config, the key and the value of each default. */
#define HD_CALIPER_SEPARATOR "\036"

/** With a region's name, a key of metadata. It holds the attribute, unless that is "region". */
#define HD_CALIPER_ATTRIBUTE_PREFIX "attribute of "
