/* The modes that a terminal's output had set before the part that is still kept, for a reader that comes later. */
#pragma once

#include "buffer.h"

enum { MOST_MODES = 64, MOST_KEYBOARDS = 8, LONGEST_MODE = 64 };

struct modes {
    uint64_t position; /* The output before this has been read. */
    char begun[LONGEST_MODE]; /* A sequence that is not yet whole. */
    size_t begun_size;
    bool alternate;
    /* Each screen has a stack of the kitty keyboard protocol's flags. */
    struct keyboard {
        unsigned flags[MOST_KEYBOARDS], depth;
    } keyboards[2];
    /* The last sequence of each other kind, oldest first. */
    struct mode {
        int kind;
        char sequence[16];
    } set[MOST_MODES];
    size_t count;
};

void modes_read(struct modes *modes, const uint8_t *bytes, size_t size);
/* Adds the sequences that set them, and then the start of a sequence that the output after `position` finishes. */
void modes_put(const struct modes *modes, struct buffer *out);
