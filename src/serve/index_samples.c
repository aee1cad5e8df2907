// Samples as a chart of their stacks. A box is a frame that samples in a row had, and not a call.
#include "base/clock.h"
#include "serve/indexer.h"

enum { DEEPEST_FRAME = 128 };
/** A frame's box goes on across a pause of so many samples, as when its thread is preempted. */
enum { LONGEST_PAUSE = 25 };

static uint32_t look_of_frame(struct hd_indexer *indexer, uint32_t id)
{
    uint32_t unknown = 0,
             *look = id < indexer->frame_looks.count ? &indexer->frame_looks.at[id] : &unknown;
    const struct hd_function *function = &indexer->run->functions.at[id];
    if (!*look)
        *look = hd_look_of(indexer, (struct hd_look_entry){function->name, .file = function->file},
                           "sampled");
    return *look;
}

/** By strip: the innermost frame, and then all from the root on. */
static void list_looks(struct hd_indexer *indexer, uint32_t path)
{
    const struct hd_run *run = indexer->run;
    hd_id_vector *stack = &indexer->stack;
    for (stack->count = 0; path; path = run->paths.at[path].parent) {
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
        for (size_t i = frames.count; i-- > 0;)
            HD_PUSH(*stack, look_of_frame(indexer, frames.at[i].function));
    }
    if (!stack->count || !HD_PUSH(*stack, stack->at[0]))
        return;
    for (size_t low = 0, high = stack->count - 1; low < high; low++, high--) {
        const uint32_t look = stack->at[low];
        stack->at[low] = stack->at[high];
        stack->at[high] = look;
    }
    if (stack->count > DEEPEST_FRAME + 2) {
        const struct hd_look_entry deeper = {.name = hd_indexer_string(indexer, HD_DEEPER_NAME)};
        stack->at[DEEPEST_FRAME + 1] = hd_look_of(indexer, deeper, "sampled");
        stack->count = DEEPEST_FRAME + 2;
    }
}

static void end_frame(struct hd_indexer *indexer, uint32_t id, size_t strip)
{
    const struct hd_indexed_track *track = &indexer->tracks[id];
    const struct hd_open_box frame = track->frames.at[strip];
    hd_add_box(indexer, track->samples_row, strip,
               hd_one_box(frame.start, track->sampled_until, frame.busy, frame.look));
}

static void end_frames_from(struct hd_indexer *indexer, uint32_t id, size_t strip)
{
    hd_open_boxes *frames = &indexer->tracks[id].frames;
    for (; frames->count > strip; frames->count--)
        end_frame(indexer, id, frames->count - 1);
}

void hd_end_samples(struct hd_indexer *indexer, uint32_t track)
{
    end_frames_from(indexer, track, 0);
}

void hd_index_sample(struct hd_indexer *indexer, int64_t time, const struct hd_context *context,
                     int64_t weight)
{
    const uint32_t id = context->track;
    struct hd_indexed_track *track = &indexer->tracks[id];
    const struct hd_run *run = indexer->run;
    if (!track->samples_row)
        track->samples_row = hd_row_of(indexer, id, HD_ROW_SAMPLES, 0);
    const bool is_time = strcmp(hd_run_text(run, run->metrics.at[context->metric].unit), "ns") == 0;
    weight = is_time ? HD_MIN(HD_MAX(weight, 0), time) : 0;
    const struct hd_range stretch = {HD_MAX(time - weight, indexer->range.start), time};
    if (indexer->evidence == HD_BY_SAMPLES && track->worker)
        hd_add_busy_time(indexer, track->worker, stretch, INT64_MAX);

    const int64_t pause = stretch.start - track->sampled_until;
    const bool has_paused = pause > weight / 2;
    if (pause / LONGEST_PAUSE > weight)
        end_frames_from(indexer, id, 0);
    list_looks(indexer, context->stack);
    const hd_id_vector *looks = &indexer->stack;
    hd_open_boxes *frames = &track->frames;
    size_t shared = 1;
    while (shared < HD_MIN(frames->count, looks->count) &&
           frames->at[shared].look == looks->at[shared])
        shared++;
    end_frames_from(indexer, id, shared);
    const int64_t start = has_paused ? stretch.start : track->sampled_until;
    if (frames->count && looks->count && (has_paused || frames->at->look != *looks->at)) {
        end_frame(indexer, id, 0);
        *frames->at = (struct hd_open_box){.start = start, .look = *looks->at};
    }
    for (size_t strip = frames->count; strip < looks->count; strip++)
        HD_PUSH(*frames, (struct hd_open_box){.start = start, .look = looks->at[strip]});
    HD_EACH(frame, *frames)
        frame->busy = hd_add(frame->busy, weight);
    track->sampled_until = HD_MAX(track->sampled_until, time);
}
