#include "output.h"

#include <sys/mman.h>

#include "util.h"

enum { MAPPED = OUTPUT_KEPT + OUTPUT_KEPT / 8 };

uint8_t *output_reserve(struct output *output, size_t *size) {
    if (!output->memory) {
        /* A page costs nothing until it is written, and nothing at a fork. */
        output->memory = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (output->memory == MAP_FAILED) die("map a command's output");
        madvise(output->memory, MAPPED, MADV_DONTFORK);
    }
    size_t at = output->end % OUTPUT_KEPT;
    *size = least(*size, OUTPUT_KEPT - at);
    return output->memory + at;
}

void output_commit(struct output *output, size_t size, bool is_stderr) {
    uint8_t *bits = output->memory + OUTPUT_KEPT;
    output->has_stderr |= is_stderr;
    for (size_t at = output->end % OUTPUT_KEPT, end = at + size; output->has_stderr && at < end;) {
        bool whole = at % 8 == 0 && end - at >= 8;
        uint8_t mask = whole ? 0xff : 1 << at % 8;
        bits[at / 8] = is_stderr ? bits[at / 8] | mask : bits[at / 8] & ~mask;
        at += whole ? 8 : 1;
    }
    output->end += size;
    if (output->end - output->start > OUTPUT_KEPT) output->start = output->end - OUTPUT_KEPT;
}

const uint8_t *output_at(const struct output *output, uint64_t position, size_t *size, bool *is_stderr) {
    const uint8_t *bits = output->memory + OUTPUT_KEPT;
    size_t start = position % OUTPUT_KEPT, at = start;
    *size = least(*size, OUTPUT_KEPT - start);
    *is_stderr = output->has_stderr && bits[start / 8] >> start % 8 & 1;
    if (output->has_stderr) {
        uint8_t same = *is_stderr ? 0xff : 0;
        while (at < start + *size && !((bits[at / 8] ^ same) >> at % 8 & 1)) at += bits[at / 8] == same ? 8 - at % 8 : 1;
        *size = least(*size, at - start);
    }
    return output->memory + start;
}

void output_forget(struct output *output) {
    if (output->memory) munmap(output->memory, MAPPED);
    *output = (struct output){.start = output->end, .end = output->end};
}
