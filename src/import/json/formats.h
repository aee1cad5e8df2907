// formats.h: the formats in JSON. Each gathers its members of the outer object, and is converted at
// the end.
#pragma once
#include "import/json/json.h"
#include "import/trace/timeline.h"

/** Reads events up to the end of their array, or of the file. `is_bare` if it is all that there is,
 * and so need not be closed. */
void hd_read_chrome_events(struct hd_json *json, struct hd_timeline *timeline, bool is_bare);

struct hd_v8_node {
    int64_t id;
    int64_t parent, hits;
    uint32_t location, path; // The location of the root is 0.
    bool is_defined, has_parent;
};

struct hd_v8_profile {
    HD_DICT(struct hd_v8_node) nodes;
    hd_id_vector samples; // Places among the nodes.
    HD_VECTOR(int64_t) steps;
    int64_t start, end;
    bool has_frames;
};

/** False, with nothing read, if the member is not the format's. The same holds below. */
bool hd_read_v8_member(struct hd_json *json, struct hd_v8_profile *profile, struct hd_bytes key);
void hd_convert_v8_profile(struct hd_intake *intake, struct hd_v8_profile *profile);
void hd_v8_profile_deinit(struct hd_v8_profile *profile);

struct hd_speedscope_frame {
    uint32_t name, file; // Strings.
    int64_t line;
};

struct hd_speedscope_event {
    double time;
    uint32_t frame;
    bool opens;
};

struct hd_speedscope_profile {
    uint32_t name, unit; // Strings.
    hd_id_vector frames, depths;
    HD_VECTOR(double) weights;
    HD_VECTOR(struct hd_speedscope_event) events;
};

struct hd_speedscope {
    HD_VECTOR(struct hd_speedscope_frame) frames;
    HD_VECTOR(struct hd_speedscope_profile) profiles;
};

bool hd_read_speedscope_member(struct hd_json *json, struct hd_speedscope *file,
                               struct hd_bytes key);
void hd_convert_speedscope(struct hd_timeline *timeline, const struct hd_speedscope *file);
void hd_speedscope_deinit(struct hd_speedscope *file);
