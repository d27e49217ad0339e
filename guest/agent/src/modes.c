#include "modes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A private mode's kind is its number. */
enum { KEYPAD = -1, OTHER_KEYS = -2, CURSOR_SHAPE = -3, HIGHEST_MODE = 9999 };

static void keep(struct modes *modes, int kind, const char *sequence) {
    if (strlen(sequence) >= sizeof modes->set[0].sequence) return;
    size_t at = 0;
    while (at < modes->count && modes->set[at].kind != kind) at++;
    if (at == MOST_MODES) at = 0;
    if (at < modes->count) memmove(modes->set + at, modes->set + at + 1, (--modes->count - at) * sizeof *modes->set);
    modes->set[modes->count].kind = kind;
    strcpy(modes->set[modes->count++].sequence, sequence);
}

static void switch_modes(struct modes *modes, char *numbers, char final) {
    do {
        unsigned long number = strtoul(numbers + 1, &numbers, 10);
        if (number == 47 || number == 1047 || number == 1049) {
            modes->alternate = final == 'h';
        } else if (number <= HIGHEST_MODE) {
            char sequence[16];
            snprintf(sequence, sizeof sequence, "\033[?%lu%c", number, final);
            keep(modes, number, sequence);
        }
    } while (*numbers == ';');
}

static void change_keyboard(struct keyboard *keyboard, char *parameters) {
    char *rest;
    unsigned number = strtoul(parameters + 1, &rest, 10), how = *rest == ';' ? strtoul(rest + 1, NULL, 10) : 1;
    if (*parameters == '<') {
        number += !number;
        keyboard->depth -= number < keyboard->depth ? number : keyboard->depth;
        return;
    }
    if ((*parameters == '>' || !keyboard->depth) && keyboard->depth < MOST_KEYBOARDS)
        keyboard->flags[keyboard->depth++] = 0;
    unsigned *top = &keyboard->flags[keyboard->depth - 1];
    *top = how == 2 ? *top | number : how == 3 ? *top & ~number : number;
}

static void finish(struct modes *modes, char *sequence, size_t size) {
    char final = sequence[size - 1];
    if (size == 2) {
        if (final == '=' || final == '>') keep(modes, KEYPAD, sequence);
        if (final == 'c') *modes = (struct modes){.position = modes->position};
    } else if (sequence[2] == '?' && (final == 'h' || final == 'l')) {
        switch_modes(modes, sequence + 2, final);
    } else if (final == 'u' && strchr("<=>", sequence[2])) {
        change_keyboard(&modes->keyboards[modes->alternate], sequence + 2);
    } else if (final == 'm' && sequence[2] == '>' && sequence[3] == '4') {
        keep(modes, OTHER_KEYS, sequence);
    } else if (final == 'q' && sequence[size - 2] == ' ') {
        keep(modes, CURSOR_SHAPE, sequence);
    }
}

void modes_read(struct modes *modes, const uint8_t *bytes, size_t size) {
    modes->position += size;
    for (const uint8_t *at = bytes; at < bytes + size; at++) {
        size_t length = *at == 033 ? 0 : modes->begun_size;
        modes->begun_size = 0;
        if (*at != 033 && (!length || *at < ' ' || length == LONGEST_MODE - 1)) continue;
        modes->begun[length++] = *at;
        modes->begun[length] = 0;
        if (length == 2 ? *at != '[' : *at >= '@') finish(modes, modes->begun, length);
        else modes->begun_size = length;
    }
}

static void put_keyboard(const struct keyboard *keyboard, struct buffer *out) {
    char sequence[16];
    for (unsigned i = 0; i < keyboard->depth; i++)
        put_bytes(out, sequence, snprintf(sequence, sizeof sequence, "\033[>%uu", keyboard->flags[i]));
}

void modes_put(const struct modes *modes, struct buffer *out) {
    put_keyboard(&modes->keyboards[0], out);
    if (modes->alternate) {
        put_bytes(out, "\033[?1049h", 8);
        put_keyboard(&modes->keyboards[1], out);
    }
    for (size_t i = 0; i < modes->count; i++) put_bytes(out, modes->set[i].sequence, strlen(modes->set[i].sequence));
    put_bytes(out, modes->begun, modes->begun_size);
}
