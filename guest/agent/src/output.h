/* A command's latest output: a ring of bytes, with one bit for each that says whether it came from stderr. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OUTPUT_KEPT = 1 << 20 };

/* Positions count from the command's first byte. */
struct output {
    uint8_t *memory;
    uint64_t start, end;
    bool has_stderr;
};

/* Where the next bytes go. It lowers `size` to what fits there in one piece. */
uint8_t *output_reserve(struct output *output, size_t *size);
void output_commit(struct output *output, size_t size, bool is_stderr);
/* The bytes at a position that is kept. It lowers `size` to those in one piece from the same source. */
const uint8_t *output_at(const struct output *output, uint64_t position, size_t *size, bool *is_stderr);
/* Frees what is kept. More may follow. */
void output_forget(struct output *output);
