#include "attributes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#define PREFIX "user.glovebox."

enum { LONGEST_VALUE = 4096, ALL_NAMES = 16 << 10, MOST_SENT = 32 << 10 };

static bool is_ours(const char *name) { return !strncmp(name, PREFIX, strlen(PREFIX)); }

void attributes_put(struct buffer *out, const char *path) {
    char names[ALL_NAMES], value[LONGEST_VALUE + 1];
    ssize_t size = llistxattr(path, names, sizeof names);
    size_t start = out->size;
    for (ssize_t at = 0; at < size && out->size - start < MOST_SENT; at += strlen(names + at) + 1) {
        ssize_t length = is_ours(names + at) ? lgetxattr(path, names + at, value, LONGEST_VALUE) : -1;
        if (length < 0) continue;
        value[length] = 0;
        put_text(out, names + at + strlen(PREFIX));
        put_text(out, value);
    }
}

int attributes_replace(int fd, char **pairs) {
    char names[ALL_NAMES];
    ssize_t size = flistxattr(fd, names, sizeof names);
    for (ssize_t at = 0; at < size; at += strlen(names + at) + 1)
        if (is_ours(names + at) && fremovexattr(fd, names + at) < 0) return -1;
    for (; pairs[0] && pairs[1]; pairs += 2) {
        snprintf(names, sizeof names, PREFIX "%s", pairs[0]);
        if (fsetxattr(fd, names, pairs[1], strlen(pairs[1]), 0) < 0) return -1;
    }
    return 0;
}

int attributes_copy(int from, int to) {
    static char names[ALL_NAMES], value[64 << 10];
    ssize_t size = flistxattr(from, names, sizeof names);
    if (size < 0 && errno == ERANGE) return -1;
    for (ssize_t at = 0; at < size; at += strlen(names + at) + 1) {
        if (!strcmp(names + at, "security.capability")) continue; /* It does not outlast a write. */
        ssize_t length = fgetxattr(from, names + at, value, sizeof value);
        if (length < 0 || fsetxattr(to, names + at, value, length, 0) < 0) return -1;
    }
    return 0;
}

void attributes_restore(const char *path, char *list) {
    for (char *pair; (pair = strsep(&list, ","));) {
        size_t size = strlen(pair) / 2;
        for (size_t i = 0; i < size; i++) pair[i] = (char)strtol((char[]){pair[2 * i], pair[2 * i + 1], 0}, NULL, 16);
        size_t named = strnlen(pair, size) + 1;
        if (named <= size) lsetxattr(path, pair, pair + named, size - named, 0);
    }
}
