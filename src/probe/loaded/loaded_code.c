// Where the unwind tables of the loaded objects lie.
#include "probe/loaded/own_frames.h"
#include "probe/loaded/walk.h"

enum { MOST_OBJECTS = 4096 };

/** Only the holder of the loader's lock writes. A reader needs only code that is on its stack. */
static struct object {
    uint64_t start, size; // Of its code. The size is 0 while the place is free.
    struct hd_frame_table table;
    uint64_t seen_in;
} objects[MOST_OBJECTS];
static size_t object_count;
static uint64_t loads_and_unloads, unloads;

uint64_t hd_code_generation;

static void note_segment(uint64_t start, uint64_t size, const struct hd_frame_table *table)
{
    struct object *free_place = NULL;
    for (struct object *object = objects; object < objects + object_count; object++) {
        if (object->start == start && object->size == size &&
            object->table.header.address == table->header.address &&
            object->table.header.size == table->header.size &&
            object->table.section.address == table->section.address) {
            object->seen_in = loads_and_unloads;
            return;
        }
        free_place = free_place || object->size ? free_place : object;
    }
    if (!free_place && object_count == MOST_OBJECTS)
        return;
    struct object *object = free_place ? free_place : &objects[object_count];
    object->start = start;
    object->table = *table;
    object->seen_in = loads_and_unloads;
    HD_STORE(object->size, size);
    HD_STORE(object_count, object_count + !free_place);
}

static int note_object(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    (void)state;
    const struct hd_frame_table table =
        hd_loaded_frame_table(info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum);
    for (size_t i = 0; i < info->dlpi_phnum && table.section.size; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X)
            note_segment(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, info->dlpi_phdr[i].p_memsz,
                         &table);
    return 0;
}

/** As a callback, so that all of it is under the loader's lock. */
static int note_all(struct dl_phdr_info *info, size_t size, void *has_changed)
{
    (void)size;
    if (info->dlpi_adds + info->dlpi_subs == loads_and_unloads)
        return true;
    loads_and_unloads = info->dlpi_adds + info->dlpi_subs;
    dl_iterate_phdr(note_object, NULL);
    for (struct object *object = objects; object < objects + object_count; object++)
        if (object->seen_in != loads_and_unloads)
            HD_STORE(object->size, 0);
    HD_INCREASE(hd_code_generation, info->dlpi_subs != unloads);
    unloads = info->dlpi_subs;
    return *(bool *)has_changed = true;
}

bool hd_note_loaded_code(void)
{
    bool has_changed = false;
    dl_iterate_phdr(note_all, &has_changed);
    return has_changed;
}

bool hd_find_loaded_entry(uint64_t address, struct hd_frame_entry *entry)
{
    for (size_t i = 0, count = HD_LOAD(object_count); i < count; i++) {
        const uint64_t size = HD_LOAD(objects[i].size);
        if (address - objects[i].start >= size)
            continue;
        // It may have been unloaded since, with generated code in its place.
        const struct hd_frame_table *table = &objects[i].table;
        return hd_is_readable(table->header.address) && hd_is_readable(table->section.address) &&
               hd_frame_table_find(table, address, entry);
    }
    return false;
}
