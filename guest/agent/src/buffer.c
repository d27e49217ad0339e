#include "buffer.h"

#include <stdlib.h>
#include <string.h>

#include "util.h"

uint8_t *buffer_reserve(struct buffer *buffer, size_t size) {
    if (buffer->memory && buffer->start + buffer->size + size <= buffer->capacity)
        return buffer_bytes(buffer) + buffer->size;
    /* Twice the need, so that moving the content costs no more than filling the room did. */
    size_t wanted = 2 * buffer->size + size + 64;
    if (wanted > buffer->capacity) {
        buffer->memory = realloc(buffer->memory, wanted);
        if (!buffer->memory) die("grow a buffer to %zu bytes", wanted);
        buffer->capacity = wanted;
    }
    if (buffer->start) memmove(buffer->memory, buffer_bytes(buffer), buffer->size);
    buffer->start = 0;
    return buffer->memory + buffer->size;
}

void buffer_drop(struct buffer *buffer, size_t size) {
    buffer->size -= size;
    buffer->start = buffer->size ? buffer->start + size : 0;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->memory);
    *buffer = (struct buffer){0};
}

void store_u32(uint8_t *at, uint32_t value) {
    for (int i = 0; i < 4; i++) at[i] = value >> (24 - 8 * i);
}

uint32_t load_u32(const uint8_t *at) { return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]; }

void put_bytes(struct buffer *buffer, const void *bytes, size_t size) {
    if (size) memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void put_u8(struct buffer *buffer, uint8_t value) { put_bytes(buffer, &value, 1); }

void put_u32(struct buffer *buffer, uint32_t value) {
    store_u32(buffer_reserve(buffer, 4), value);
    buffer->size += 4;
}

void put_u64(struct buffer *buffer, uint64_t value) {
    put_u32(buffer, value >> 32);
    put_u32(buffer, value);
}

void put_text(struct buffer *buffer, const char *text) { put_bytes(buffer, text, strlen(text) + 1); }

size_t record_begin(struct buffer *buffer, enum tag tag) {
    put_u8(buffer, tag);
    put_u32(buffer, 0);
    return buffer->size;
}

void record_end(struct buffer *buffer, size_t begun) {
    store_u32(buffer_bytes(buffer) + begun - 4, buffer->size - begun);
}

void put_empty_record(struct buffer *buffer, enum tag tag) { record_begin(buffer, tag); }

void put_error(struct buffer *buffer, enum about about, int error, const char *subject) {
    size_t record = record_begin(buffer, TAG_ERROR);
    put_u8(buffer, about);
    put_u32(buffer, error);
    put_bytes(buffer, subject, strnlen(subject, 2048));
    put_u8(buffer, 0);
    put_text(buffer, strerror(error));
    record_end(buffer, record);
}

uint8_t *take_bytes(struct cursor *cursor, size_t size) {
    if (size > cursor->left) {
        cursor->left = 0;
        cursor->broken = true;
        return NULL;
    }
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

uint8_t take_u8(struct cursor *cursor) {
    const uint8_t *at = take_bytes(cursor, 1);
    return at ? *at : 0;
}

uint32_t take_u32(struct cursor *cursor) {
    const uint8_t *at = take_bytes(cursor, 4);
    return at ? load_u32(at) : 0;
}

uint64_t take_u64(struct cursor *cursor) {
    uint64_t high = take_u32(cursor);
    return high << 32 | take_u32(cursor);
}

char *take_text(struct cursor *cursor) {
    char *text = (char *)take_bytes(cursor, strnlen((char *)cursor->at, cursor->left) + 1);
    return text ? text : "";
}

char **take_texts(struct cursor *cursor) {
    size_t count = take_u32(cursor);
    if (count > cursor->left) {
        cursor->broken = true;
        count = 0;
    }
    char **texts = allocate((count + 1) * sizeof *texts);
    for (size_t i = 0; i < count; i++) texts[i] = take_text(cursor);
    return texts;
}
