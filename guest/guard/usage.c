/* The host's side of each path here is in dev.glovebox.isolation.gvisor.Bundle. */
#include "usage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_JAIL "/volumes/"
#define IN_ENGINE "/dev/.volumes/"

enum { MAX_DEPTH = 2048 };

static uint64_t taken(const struct stat *file) { return file->st_blocks * 512 > BLOCK ? file->st_blocks * 512 : BLOCK; }

int usage_volume_of(const char *link) {
    char path[PATH_MAX + 1];
    ssize_t length = readlink(link, path, PATH_MAX);
    if (length < 0) return errno == ENAMETOOLONG ? -2 : -1;
    path[length] = 0;
    const char *at = strstr(path, IN_ENGINE);
    return at ? atoi(at + strlen(IN_ENGINE)) : -1;
}

static bool add_folder(int parent, const char *name, int depth, uint64_t *bytes) {
    if (depth > MAX_DEPTH) return false;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0) return errno == ENOENT;
    DIR *folder = fdopendir(fd);
    if (!folder) return close(fd), false;
    bool whole = true;
    for (struct dirent *entry; whole && (entry = readdir(folder));) {
        struct stat file;
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        if (fstatat(fd, entry->d_name, &file, AT_SYMLINK_NOFOLLOW)) {
            whole = errno == ENOENT;
            continue;
        }
        /* Each hard link takes its share. */
        uint64_t names = S_ISDIR(file.st_mode) || !file.st_nlink ? 1 : file.st_nlink;
        *bytes += (taken(&file) + names - 1) / names;
        if (S_ISDIR(file.st_mode)) whole = add_folder(fd, entry->d_name, depth + 1, bytes);
    }
    closedir(folder);
    return whole;
}

static int by_number(const void *a, const void *b) { return (a > b) - (a < b); }

static void keep(void *unused) { (void)unused; }

static bool add_deleted(int volume, pid_t engine, uint64_t *bytes) {
    char link[320];
    snprintf(link, sizeof link, "/proc/%d/fd", engine);
    DIR *descriptors = opendir(link);
    if (!descriptors) return false;
    /* The engine has several descriptors of each file. */
    void *seen = NULL;
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        struct stat file;
        snprintf(link, sizeof link, "/proc/%d/fd/%s", engine, entry->d_name);
        if (stat(link, &file) || file.st_nlink || tfind((void *)file.st_ino, &seen, by_number)) continue;
        int holder = usage_volume_of(link);
        if (holder != volume && holder != -2) continue;
        tsearch((void *)file.st_ino, &seen, by_number);
        *bytes += taken(&file);
    }
    tdestroy(seen, keep);
    closedir(descriptors);
    return true;
}

bool usage_measure(int volume, pid_t engine, uint64_t *bytes) {
    char folder[32];
    snprintf(folder, sizeof folder, IN_JAIL "%d", volume);
    *bytes = 0;
    return add_folder(AT_FDCWD, folder, 0, bytes) && add_deleted(volume, engine, bytes);
}
