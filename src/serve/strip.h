// strip.h: boxes in order of time that do not overlap, such as a thread's calls at one depth.
//
// On disk a strip is a tree that grows from its leaves. Each node sums up all beneath it, so a
// reader goes down only while a node is wider than a pixel, and a writer holds only the tree's
// right edge. The file is heddle's own and has no name, so it is trusted.
#pragma once
#include "serve/box.h"
#include "store/scan.h"

enum { HD_LEAF_BOXES = 64, HD_NODE_CHILDREN = 16, HD_MOST_HEIGHT = 14 };

struct hd_node {
    struct hd_box box;
    uint64_t names;                  // A bit for each look beneath it, by a hash of its name.
    uint64_t offset : 48, size : 16; // Of its children; at height 0, of its boxes.
};

struct hd_strip {
    struct hd_node root;
    uint64_t height;
};

/** Nodes of one height are kept together, so that a wide view touches few pages. */
struct hd_strip_file {
    int fd;
    int failure; // An errno.
    uint64_t size;
    struct hd_extent {
        uint64_t offset;
        struct hd_buffer pending;
    } extents[HD_MOST_HEIGHT + 1];
};

/** Returns the offset. */
uint64_t hd_strip_file_append(struct hd_strip_file *file, const void *bytes, size_t size);
/** Writes what is pending, and frees it. The descriptor stays open. */
void hd_strip_file_end(struct hd_strip_file *file);

/** Zeroed at first. */
struct hd_strip_writer {
    struct hd_node leaf;
    struct hd_buffer boxes;
    int64_t reached;
    HD_VECTOR(struct hd_buffer) edge; // By height: the nodes that have no parent yet.
};

void hd_end_leaf(struct hd_strip_writer *writer, struct hd_strip_file *file);

/** The box must not start before `reached`. Smaller leaves are quicker to read, and take more room.
 */
static inline __attribute__((always_inline)) void
hd_strip_add(struct hd_strip_writer *writer, struct hd_strip_file *file, const struct hd_box *box,
             uint64_t name_bit, uint64_t leaf_boxes)
{
    hd_put_box(&writer->boxes, box, writer->leaf.box.count ? writer->reached : box->start);
    hd_box_add(&writer->leaf.box, box);
    writer->leaf.names |= name_bit;
    writer->reached = box->end;
    if (writer->leaf.box.count >= leaf_boxes)
        hd_end_leaf(writer, file);
}

/** Frees the writer. */
struct hd_strip hd_end_strip(struct hd_strip_writer *writer, struct hd_strip_file *file);

struct hd_mapped_file {
    int fd;
    uint64_t size;
    const uint8_t *map; // NULL where address space is too scarce; it is then read in pieces.
};

typedef void hd_box_fn(void *state, const struct hd_box *box);

/** Each box that touches the range, in order. Those within `grain` of each other may come as one.
 */
void hd_each_box(const struct hd_mapped_file *file, const struct hd_strip *strip,
                 struct hd_range range, int64_t grain, hd_box_fn *take, void *state);

struct hd_box_search {
    struct hd_range starts;
    bool goes_back;
    uint64_t names;
    const bool *is_wanted; // By look.
};

/** The first box that is wanted and starts in the range, or going back the last. */
bool hd_find_box(const struct hd_mapped_file *file, const struct hd_strip *strip,
                 const struct hd_box_search *search, struct hd_box *found);
