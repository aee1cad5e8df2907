// stream.h: the records of a .cali file. Attributes and nodes are written when they are first used.
#pragma once
#include "export/caliper/profile.h"

/** The ids of the nodes that stand for types. */
enum hd_cali_type { HD_CALI_INT = 1, HD_CALI_UINT, HD_CALI_STRING, HD_CALI_DOUBLE = 5 };

enum hd_cali_role {
    HD_CALI_PLAIN = 20,             // Each thread has its own.
    HD_CALI_DESCRIBES = 64,         // It says something of other attributes.
    HD_CALI_NESTED = 256 | 20,      // It makes the path.
    HD_CALI_VALUE = 64 | 20 | 1,    // It stands in records, and not in nodes.
    HD_CALI_METRIC = 2048 | 64 | 1, // The same, and it can be added up.
    HD_CALI_GLOBAL = 1024 | 512 | 64 | 12,
};

struct hd_cali_stream {
    FILE *out;
    const struct hd_cali_profile *profile;
    uint32_t nodes_written;
    struct hd_interner names;                  // Of attributes.
    hd_id_vector attributes;                   // By name.
    hd_id_vector nodes;                        // By the profile's.
    struct hd_buffer references, keys, values; // Of the record that is being made.
};

#define HD_AUTO_CALI_STREAM HD_AUTO(hd_cali_stream_deinit)

void hd_cali_stream_deinit(struct hd_cali_stream *stream);
/** The alias and the unit may be NULL. An attribute stays as it first was. */
uint32_t hd_cali_attribute(struct hd_cali_stream *stream, const char *name, enum hd_cali_type type,
                           enum hd_cali_role role, const char *alias, const char *unit);
/** Writes a node, and returns its id. */
uint32_t hd_cali_put_node(struct hd_cali_stream *stream, uint32_t attribute, const char *value,
                          uint32_t parent);

// These add to the next record.
void hd_cali_refer(struct hd_cali_stream *stream, uint32_t id);
void hd_cali_refer_to_path(struct hd_cali_stream *stream, uint32_t profile_node);
void hd_cali_put_value(struct hd_cali_stream *stream, uint32_t attribute, const char *value);
void hd_cali_put_number(struct hd_cali_stream *stream, uint32_t attribute, uint64_t value);

void hd_cali_end_record(struct hd_cali_stream *stream);
void hd_cali_put_globals(struct hd_cali_stream *stream);
/** The narrowest that holds the text as it is. */
enum hd_cali_type hd_cali_type_of(const char *value);
