#include "mounts.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

int nearest_directory(const char *path, char real[static PATH_MAX]) {
    char rest[PATH_MAX];
    snprintf(rest, sizeof rest, "%s", path);
    while (!realpath(*rest ? rest : "/", real)) {
        char *slash = strrchr(rest, '/');
        if (errno != ENOENT || !slash) return -1;
        *slash = 0;
    }
    return 0;
}

static bool is_within(const char *path, const char *directory) {
    size_t length = strlen(directory);
    return !strncmp(path, directory, length) && (!path[length] || path[length] == '/');
}

/* The next mount point, or NULL after the last. */
static const char *next_mount(FILE **table) {
    if (!*table) *table = setmntent("/proc/self/mounts", "r");
    const struct mntent *mount = *table ? getmntent(*table) : NULL;
    if (!mount && *table) endmntent(*table);
    return mount ? mount->mnt_dir : NULL;
}

void mount_top(char *real) {
    FILE *table = NULL;
    size_t longest = 0;
    for (const char *point; (point = next_mount(&table));)
        if (point[1] && strlen(point) > longest && is_within(real, point)) longest = strlen(point);
    real[longest] = 0;
}

bool holds_mount(const char *real) {
    FILE *table = NULL;
    bool holds = false;
    for (const char *point; (point = next_mount(&table));) holds |= is_within(point, real);
    return holds;
}
