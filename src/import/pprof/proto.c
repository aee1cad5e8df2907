// profile.proto.
#include "import/proto.h"
#include "import/pprof/profile.h"
#include "store/content.h"

enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    DROP_FRAMES,
    KEEP_FRAMES,
    TIME,
    DURATION,
    PERIOD_TYPE,
    PERIOD,
    COMMENT,
    DEFAULT_TYPE,
    DOC_URL
};

struct parser {
    struct hd_profile profile;
    struct hd_error error;
    uint64_t offset; // Of the record.
    HD_VECTOR(struct hd_profile_label) labels;
    uint64_t first_field, last_field;
    size_t defined_locations;
};

static bool has_right_type(const struct hd_proto_field *field)
{
    const bool is_sized = field->number <= STRING || field->number == PERIOD_TYPE;
    return field->number > DOC_URL || field->type == (is_sized ? HD_WIRE_SIZED : HD_WIRE_VARINT) ||
           (field->number == COMMENT && field->type == HD_WIRE_SIZED);
}

static bool claims(const struct hd_foreign_file *file)
{
    enum { ENOUGH = 3 };
    struct hd_error error = {0};
    int known = 0;
    HD_EACH_FIELD(field, file->start, &error) {
        if (!has_right_type(&field))
            break;
        if (field.number == SAMPLE_TYPE || field.number == PERIOD_TYPE) // They hold only numbers.
            HD_EACH_FIELD(part, field.bytes, &error)
                if (part.type != HD_WIRE_VARINT)
                    return false;
        known += field.number <= DOC_URL && !error.kind;
        if (known == ENOUGH)
            return !hd_is_text((struct hd_bytes){file->start.data, field_rest.pos}) ||
                   (file->is_named && !hd_is_text(file->start));
    }
    return known && error.kind != HD_CORRUPT && file->is_named && !hd_is_text(file->start);
}

/** Fields 1 to `count`, which are all numbers. */
static void read_numbers(struct parser *parser, struct hd_bytes message, uint64_t *numbers,
                         size_t count)
{
    HD_EACH_FIELD(field, message, &parser->error) {
        if (field.number <= count && field.type == HD_WIRE_SIZED)
            hd_fail(&parser->error, HD_CORRUPT, "a field has the wrong wire type");
        else if (field.number <= count)
            numbers[field.number - 1] = field.value;
    }
}

static void read_sample(struct parser *parser, struct hd_bytes message)
{
    enum { LOCATIONS = 1, VALUES, LABEL };
    struct hd_profile *profile = &parser->profile;
    parser->labels.count = 0;
    HD_EACH_FIELD(field, message, &parser->error) {
        uint64_t label[4] = {0};
        if (field.number == LOCATIONS) {
            HD_EACH_NUMBER(id, field, &parser->error, hd_profile_add_frame(profile, id))
        } else if (field.number == VALUES) {
            HD_EACH_NUMBER(value, field, &parser->error, HD_PUSH(profile->values, (int64_t)value))
        } else if (field.number == LABEL && parser->labels.count <= HD_MOST_LABELS) {
            read_numbers(parser, field.bytes, label, HD_COUNT(label));
            if (label[1] || label[2] || label[3]) // Else its text is empty, and it is none.
                HD_PUSH(parser->labels,
                        (struct hd_profile_label){label[0], label[1], label[2], label[3]});
        }
    }
    if (parser->error.kind)
        hd_profile_drop_sample(profile);
    else
        hd_profile_end_sample(profile, parser->labels.at, parser->labels.count);
}

/** Whether a record is to be kept. */
static bool accept(struct parser *parser, const char *what, uint64_t id, bool is_defined,
                   bool is_empty)
{
    struct hd_intake *intake = parser->profile.intake;
    if (is_defined)
        hd_flaw(intake, "repeated_id", HD_NOTE, (int64_t)parser->offset,
                "two %ss have one id; the first holds", what);
    else if (!id && !is_empty)
        hd_flaw(intake, "zero_id", HD_NOTE, (int64_t)parser->offset,
                "a %s has the reserved id 0, and is given another", what);
    return !is_defined;
}

static void read_mapping(struct parser *parser, struct hd_bytes message)
{
    uint64_t numbers[6] = {0};
    read_numbers(parser, message, numbers, HD_COUNT(numbers));
    struct hd_profile_mapping *mapping =
        parser->error.kind ? NULL : hd_dict_entry(&parser->profile.mappings.dict, numbers);
    if (mapping && accept(parser, "mapping", *numbers, mapping->is_defined, false))
        *mapping =
            (struct hd_profile_mapping){numbers[0], numbers[1], numbers[2],        numbers[3],
                                        numbers[4], numbers[5], .is_defined = true};
}

static void read_function(struct parser *parser, struct hd_bytes message)
{
    uint64_t numbers[4] = {0};
    read_numbers(parser, message, numbers, HD_COUNT(numbers));
    struct hd_profile_function *function =
        parser->error.kind ? NULL : hd_dict_entry(&parser->profile.functions.dict, numbers);
    if (function && accept(parser, "function", *numbers, function->is_defined, false))
        *function =
            (struct hd_profile_function){numbers[0], numbers[1], numbers[2], numbers[3], true};
}

static void read_location(struct parser *parser, struct hd_bytes message)
{
    enum { LINE = 4 };
    struct hd_profile *profile = &parser->profile;
    uint64_t numbers[3] = {0};
    const size_t first_line = profile->lines.count;
    read_numbers(parser, message, numbers, HD_COUNT(numbers));
    HD_EACH_FIELD(field, message, &parser->error) {
        uint64_t line[2] = {0};
        if (field.number == LINE) {
            read_numbers(parser, field.bytes, line, HD_COUNT(line));
            HD_PUSH(profile->lines, (struct hd_profile_line){line[0], line[1]});
        }
    }
    if (parser->error.kind)
        return;
    const uint32_t place = hd_profile_add_location(profile, *numbers);
    struct hd_profile_location *location = &profile->locations.at[place];
    const size_t lines = profile->lines.count - first_line;
    if (accept(parser, "location", *numbers, location->is_defined, !lines && !numbers[2])) {
        *location = (struct hd_profile_location){numbers[0], numbers[1], numbers[2],
                                                 first_line, lines,      true};
        parser->defined_locations++;
    }
}

static struct hd_profile_type read_type(struct parser *parser, struct hd_bytes message)
{
    uint64_t numbers[2] = {0};
    read_numbers(parser, message, numbers, HD_COUNT(numbers));
    return (struct hd_profile_type){numbers[0], numbers[1]};
}

static void read_field(struct parser *parser, const struct hd_proto_field *field)
{
    struct hd_profile *profile = &parser->profile;
    switch (field->number) {
    case SAMPLE_TYPE: HD_PUSH(profile->types, read_type(parser, field->bytes)); break;
    case SAMPLE: read_sample(parser, field->bytes); break;
    case MAPPING: read_mapping(parser, field->bytes); break;
    case LOCATION: read_location(parser, field->bytes); break;
    case FUNCTION: read_function(parser, field->bytes); break;
    case STRING: hd_profile_add_string(profile, field->bytes); break;
    case DROP_FRAMES: profile->drop_frames = field->value; break;
    case KEEP_FRAMES: profile->keep_frames = field->value; break;
    case TIME:
        if (profile->time)
            hd_flaw(profile->intake, "corrupt", HD_ERROR, (int64_t)parser->offset,
                    "a second start time shows that profiles were joined, but not where; names may "
                    "be mixed up");
        profile->time = (int64_t)field->value;
        break;
    case DURATION: profile->duration = (int64_t)field->value; break;
    case PERIOD_TYPE: profile->period_type = read_type(parser, field->bytes); break;
    case PERIOD: profile->period = (int64_t)field->value; break;
    case COMMENT:
        HD_EACH_NUMBER(comment, *field, &parser->error, HD_PUSH(profile->comments, comment)) break;
    case DEFAULT_TYPE: profile->default_type = field->value; break;
    case DOC_URL: break;
    default:
        hd_flaw(profile->intake, "ignored", HD_NOTE, (int64_t)parser->offset,
                "a record is of an unknown kind, and is skipped");
    }
}

/** Files are joined with `cat`. The next begins as the first did, once that lacks nothing. */
static bool begins_next_profile(const struct parser *parser, const struct hd_proto_field *field)
{
    const struct hd_profile *profile = &parser->profile;
    const bool can_begin = field->number == SAMPLE_TYPE || field->number == PERIOD_TYPE ||
                           field->number == TIME || (field->number == STRING && !field->value);
    const bool is_again = field->number == parser->first_field ||
                          (field->number == SAMPLE_TYPE && profile->time) ||
                          (field->number == TIME && profile->time);
    return can_begin && is_again && field->number != parser->last_field &&
           profile->strings.count > 1 && profile->samples.count &&
           profile->samples.at->values == profile->types.count &&
           parser->defined_locations + 1 >= profile->locations.count;
}

static void read_pprof(struct hd_intake *intake)
{
    struct parser parser = {0};
    struct hd_proto_field field;
    bool is_ready = hd_profile_init(&parser.profile, intake);
    while (is_ready && hd_next_outer_field(intake, &field, &parser.offset)) {
        if (!has_right_type(&field)) {
            hd_flaw(intake, "corrupt", HD_ERROR, (int64_t)parser.offset,
                    "a field has the wrong wire type; what comes before is read");
            break;
        }
        if (begins_next_profile(&parser, &field)) {
            hd_flaw(intake, "mended", HD_NOTE, (int64_t)parser.offset,
                    "another profile begins here, and is merged with the one before");
            hd_convert_profile(&parser.profile, "pprof");
            hd_profile_deinit(&parser.profile);
            parser.first_field = parser.defined_locations = 0;
            if (!(is_ready = hd_profile_init(&parser.profile, intake)))
                break;
        }
        parser.first_field = parser.first_field ? parser.first_field : field.number;
        parser.last_field = field.number;
        parser.error.kind = HD_OK;
        read_field(&parser, &field);
        if (parser.error.kind)
            hd_flaw(intake, "bad_record", HD_ERROR, (int64_t)parser.offset,
                    "a record is skipped: %s", parser.error.cause);
    }
    hd_convert_profile(&parser.profile, "pprof");
    hd_profile_deinit(&parser.profile);
    free(parser.labels.at);
}

const struct hd_importer hd_pprof_importer = {.claims = claims, .read = read_pprof};
