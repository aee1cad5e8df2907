#include "serve/strip.h"

#include <errno.h>
#include <unistd.h>

enum { EXTENT = 256 << 10 };

static void write_at(struct hd_strip_file *file, const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size && !file->failure;) {
        const ssize_t written = pwrite(file->fd, bytes + done, size - done, (off_t)(offset + done));
        if (written > 0)
            done += written;
        else if (!written || errno != EINTR)
            file->failure = written ? errno : ENOSPC;
    }
}

static uint64_t reserve(struct hd_strip_file *file, size_t size)
{
    const uint64_t offset = file->size;
    file->size += (size + sizeof offset - 1) / sizeof offset * sizeof offset;
    return offset;
}

uint64_t hd_strip_file_append(struct hd_strip_file *file, const void *bytes, size_t size)
{
    const uint64_t offset = reserve(file, size);
    write_at(file, bytes, size, offset);
    return offset;
}

static void flush_extent(struct hd_strip_file *file, struct hd_extent *extent)
{
    write_at(file, extent->pending.at, extent->pending.count, extent->offset);
    extent->pending.count = 0;
}

void hd_strip_file_end(struct hd_strip_file *file)
{
    for (size_t height = 0; height < HD_COUNT(file->extents); height++) {
        flush_extent(file, &file->extents[height]);
        hd_buffer_deinit(&file->extents[height].pending);
        file->extents[height] = (struct hd_extent){0};
    }
}

/** Moves `children` into the file, as those of a node at that height. */
static void store(struct hd_strip_file *file, struct hd_node *node, size_t height,
                  struct hd_buffer *children)
{
    struct hd_extent *extent = &file->extents[height];
    if (extent->pending.count + children->count > EXTENT)
        flush_extent(file, extent);
    if (!extent->pending.count)
        extent->offset = reserve(file, EXTENT);
    node->offset = extent->offset + extent->pending.count;
    node->size = children->count;
    hd_buffer_append(&extent->pending, children->at, children->count);
    children->count = 0;
}

static struct hd_node make_parent(struct hd_strip_writer *writer, struct hd_strip_file *file,
                                  size_t height)
{
    struct hd_buffer *children = &writer->edge.at[height];
    const struct hd_node *nodes = (const struct hd_node *)children->at;
    struct hd_node parent = {0};
    for (size_t i = 0; i < children->count / sizeof *nodes; i++) {
        hd_box_add(&parent.box, &nodes[i].box);
        parent.names |= nodes[i].names;
    }
    store(file, &parent, height + 1, children);
    return parent;
}

static void add_node(struct hd_strip_writer *writer, struct hd_strip_file *file, size_t height,
                     struct hd_node node)
{
    if (height == writer->edge.count && !HD_PUSH(writer->edge, (struct hd_buffer){0}))
        return;
    hd_buffer_append(&writer->edge.at[height], &node, sizeof node);
    if (writer->edge.at[height].count == HD_NODE_CHILDREN * sizeof node)
        add_node(writer, file, height + 1, make_parent(writer, file, height));
}

void hd_end_leaf(struct hd_strip_writer *writer, struct hd_strip_file *file)
{
    store(file, &writer->leaf, 0, &writer->boxes);
    add_node(writer, file, 0, writer->leaf);
    writer->leaf = (struct hd_node){0};
}

struct hd_strip hd_end_strip(struct hd_strip_writer *writer, struct hd_strip_file *file)
{
    struct hd_strip strip = {0};
    if (writer->leaf.box.count)
        hd_end_leaf(writer, file);
    for (size_t height = 0; height < writer->edge.count; height++) {
        const struct hd_buffer nodes = writer->edge.at[height];
        if (height + 1 == writer->edge.count && nodes.count == sizeof strip.root)
            strip = (struct hd_strip){*(const struct hd_node *)nodes.at, height};
        else if (nodes.count)
            add_node(writer, file, height + 1, make_parent(writer, file, height));
        hd_buffer_deinit(&writer->edge.at[height]);
    }
    hd_buffer_deinit(&writer->boxes);
    free(writer->edge.at);
    *writer = (struct hd_strip_writer){0};
    return strip;
}
