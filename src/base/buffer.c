#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void hd_buffer_append(struct hd_buffer *buffer, const void *bytes, size_t size)
{
    if (size && HD_RESERVE(*buffer, buffer->count + size)) {
        memcpy(buffer->at + buffer->count, bytes, size);
        buffer->count += size;
    }
}

void hd_buffer_sized(struct hd_buffer *buffer, struct hd_bytes bytes)
{
    hd_buffer_varint(buffer, bytes.size);
    hd_buffer_append(buffer, bytes.data, bytes.size);
}

void hd_buffer_print(struct hd_buffer *buffer, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const int size = vsnprintf(NULL, 0, format, arguments);
    if (size > 0 && HD_RESERVE(*buffer, buffer->count + size + 1))
        buffer->count += vsnprintf((char *)buffer->at + buffer->count, size + 1, format, again);
    va_end(again);
    va_end(arguments);
}

const char *hd_buffer_text(struct hd_buffer *buffer)
{
    if (!HD_RESERVE(*buffer, buffer->count + 1))
        return "";
    buffer->at[buffer->count] = '\0';
    return (const char *)buffer->at;
}

void hd_buffer_deinit(struct hd_buffer *buffer)
{
    free(buffer->at);
    *buffer = (struct hd_buffer){0};
}
