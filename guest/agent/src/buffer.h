/* Bytes in order, and the records that are written into them and read out of them. Numbers are big-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire.h"

struct buffer {
    uint8_t *memory;
    size_t start, size, capacity;
};

static inline uint8_t *buffer_bytes(const struct buffer *buffer) {
    return buffer->memory ? buffer->memory + buffer->start : NULL;
}

/* Room for this much at the end. The caller adds what it fills to `size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_drop(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

void store_u32(uint8_t *at, uint32_t value);
uint32_t load_u32(const uint8_t *at);

void put_bytes(struct buffer *buffer, const void *bytes, size_t size);
void put_u8(struct buffer *buffer, uint8_t value);
void put_u32(struct buffer *buffer, uint32_t value);
void put_u64(struct buffer *buffer, uint64_t value);
void put_text(struct buffer *buffer, const char *text);

/* The fields that are put between these two calls make a record. */
size_t record_begin(struct buffer *buffer, enum tag tag);
void record_end(struct buffer *buffer, size_t begun);
void put_empty_record(struct buffer *buffer, enum tag tag);
void put_error(struct buffer *buffer, enum about about, int error, const char *subject);

/* Reads fields. Past the end it gives zeros and empty texts, and sets `broken`. */
struct cursor {
    uint8_t *at;
    size_t left;
    bool broken;
};

uint8_t *take_bytes(struct cursor *cursor, size_t size);
uint8_t take_u8(struct cursor *cursor);
uint32_t take_u32(struct cursor *cursor);
uint64_t take_u64(struct cursor *cursor);
char *take_text(struct cursor *cursor);
/* A count and that many texts, as an array that ends with NULL. The caller frees the array. */
char **take_texts(struct cursor *cursor);
