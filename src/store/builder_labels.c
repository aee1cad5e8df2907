// Sets of labels, and the limits that keep their number bounded.
#include "store/builder_state.h"

static bool is_known_value(const struct hd_builder *builder, uint32_t key, struct hd_bytes value)
{
    const uint32_t string = hd_interner_find(&builder->strings, value);
    return (string || !value.size) &&
           hd_dict_find(&builder->label_values.dict, &(struct hd_label){key, string});
}

static uint32_t folded_value(struct hd_builder *builder, uint32_t key)
{
    hd_builder_problem(
        builder, "labels_folded", HD_NOTE, builder->latest, 1,
        "label \"%s\" has too many values or combinations; later ones are shown as " HD_OTHER_NAME,
        hd_builder_bytes(builder, key).data);
    return hd_builder_string(builder, hd_bytes_of(HD_OTHER_NAME));
}

static uint32_t value_string(struct hd_builder *builder, uint32_t key, struct hd_bytes value)
{
    if (!is_known_value(builder, key, value) &&
        hd_builder_tally(builder, HD_RECORD_LABELS, key) > HD_MOST_LABEL_VALUES)
        return folded_value(builder, key);
    const uint32_t string = hd_builder_string(builder, value);
    hd_dict_put(&builder->label_values.dict, &(struct hd_label){key, string});
    return string;
}

static struct hd_bytes bytes_of_set(const struct hd_label *set, size_t count)
{
    return (struct hd_bytes){(const char *)set, count * sizeof *set};
}

static uint32_t intern_set(struct hd_builder *builder, const struct hd_label *set, size_t count)
{
    const uint32_t id = hd_intern(&builder->label_sets, bytes_of_set(set, count));
    if (id > builder->last_id[HD_RECORD_LABELS]) {
        struct hd_buffer *record = hd_builder_begin_record(builder);
        hd_buffer_varint(record, count);
        for (size_t i = 0; i < count; i++) {
            hd_buffer_varint(record, set[i].key);
            hd_buffer_varint(record, set[i].value);
        }
        hd_builder_define(builder, HD_RECORD_LABELS);
    }
    return id;
}

uint32_t hd_builder_relabel(struct hd_builder *builder, uint32_t labels, struct hd_bytes key_text,
                            const struct hd_bytes *value)
{
    const uint32_t key = hd_builder_string(builder, key_text);
    const struct hd_bytes old = hd_interned(&builder->label_sets, labels);
    struct hd_label set[HD_MOST_LABELS + 1];
    memcpy(set, old.data, old.size);

    // Sets are sorted by key, so that equal sets have equal bytes.
    size_t count = 0, place = 0;
    for (size_t i = 0; i < old.size / sizeof *set; i++) {
        place += set[i].key < key;
        if (set[i].key != key)
            set[count++] = set[i];
    }
    if (!value)
        return intern_set(builder, set, count);
    if (count == HD_MOST_LABELS) {
        hd_builder_problem(builder, "labels_folded", HD_NOTE, builder->latest, 1,
                           "a thread can have %d labels at once; further ones were left out",
                           HD_MOST_LABELS);
        return labels;
    }
    memmove(set + place + 1, set + place, (count++ - place) * sizeof *set);
    set[place] = (struct hd_label){key, value_string(builder, key, *value)};
    if (builder->label_sets.items.count >= HD_MOST_LABEL_SETS &&
        !hd_interner_find(&builder->label_sets, bytes_of_set(set, count)))
        set[place].value = folded_value(builder, key);
    return intern_set(builder, set, count);
}

struct hd_label hd_builder_label(struct hd_builder *builder, struct hd_bytes key,
                                 struct hd_bytes value)
{
    struct hd_label label = {hd_builder_string(builder, key),
                             hd_builder_find_string(builder, value)};
    if ((label.value || !value.size) && hd_dict_find(&builder->label_values.dict, &label))
        return label;
    const uint32_t values = hd_builder_tally(builder, HD_RECORD_LABELS, label.key);
    if (values > HD_MOST_LABEL_VALUES) {
        label.value = values == HD_MOST_LABEL_VALUES + 1
                          ? folded_value(builder, label.key)
                          : hd_builder_string(builder, hd_bytes_of(HD_OTHER_NAME));
        return label;
    }
    label.value = hd_builder_string(builder, value);
    hd_dict_put(&builder->label_values.dict, &label);
    return label;
}

uint32_t hd_builder_labels(struct hd_builder *builder, struct hd_label *labels, size_t count)
{
    hd_sort_labels(labels, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || labels[i + 1].key != labels[i].key)
            labels[kept++] = labels[i];
    return hd_builder_sorted_labels(builder, labels, kept);
}

uint32_t hd_builder_overlay_labels(struct hd_builder *builder, uint32_t under, uint32_t over)
{
    struct hd_label both[2 * HD_MOST_LABELS];
    const struct hd_bytes first = hd_interned(&builder->label_sets, under),
                          second = hd_interned(&builder->label_sets, over);
    memcpy(mempcpy(both, first.data, first.size), second.data, second.size);
    return hd_builder_labels(builder, both, (first.size + second.size) / sizeof *both);
}

uint32_t hd_builder_sorted_labels(struct hd_builder *builder, struct hd_label *labels, size_t count)
{
    if (count > HD_MOST_LABELS) {
        hd_builder_problem(builder, "labels_folded", HD_NOTE, builder->latest, 1,
                           "something has more than %d labels; further ones are left out",
                           HD_MOST_LABELS);
        count = HD_MOST_LABELS;
    }
    if (builder->label_sets.items.count >= HD_MOST_LABEL_SETS && count &&
        !hd_interner_find(&builder->label_sets, bytes_of_set(labels, count))) {
        const uint32_t other = hd_builder_tally(builder, HD_RECORD_LABELS, UINT32_MAX) == 1
                                   ? folded_value(builder, labels->key)
                                   : hd_builder_string(builder, hd_bytes_of(HD_OTHER_NAME));
        for (size_t i = 0; i < count; i++)
            labels[i].value = other;
    }
    return intern_set(builder, labels, count);
}
