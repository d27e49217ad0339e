/* What is remembered of a terminal's modes, however the output is cut. */
#include "../src/modes.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(const char *output, const char *wanted) {
    for (size_t cut = 0, size = strlen(output); cut <= size; cut++) {
        struct modes modes = {0};
        struct buffer out = {0};
        modes_read(&modes, (const uint8_t *)output, cut);
        modes_read(&modes, (const uint8_t *)output + cut, size - cut);
        modes_put(&modes, &out);
        put_u8(&out, 0);
        assert(modes.position == size && !strcmp((char *)buffer_bytes(&out), wanted));
        buffer_free(&out);
    }
}

int main(void) {
    expect("text\033[1m\033[6n\033[?u\033[?2026$p[?25l", "");
    expect("\033[?25l\033[?1000;1006h\033=\033[?25h", "\033[?1000h\033[?1006h\033=\033[?25h");
    expect("\033[>4;2m\033[5 q\033[>4;1m", "\033[5 q\033[>4;1m");
    expect("\033[>1u\033[?1049h\033[>5u\033[=2;2u\033[>9u\033[<u", "\033[>1u\033[?1049h\033[>7u");
    expect("\033[?1049h\033[>5u\033[?1049l\033[<9u", "");
    expect("\033[?2004h\033c\033[?1h\033[?10", "\033[?1h\033[?10");

    struct modes modes = {0};
    for (int i = 0; i < 200000; i++) {
        static const char *const pieces[] = {"\033[", "\033[?", "\033[>", "\033[<", "\033[=", ";", "h", "u", " q", "-"};
        char piece[16];
        if (rand() % 3) strcpy(piece, pieces[rand() % 10]);
        else snprintf(piece, sizeof piece, "%d", rand() >> rand() % 31);
        modes_read(&modes, (uint8_t *)piece, strlen(piece));
    }
    assert(modes.count == MOST_MODES);
}
