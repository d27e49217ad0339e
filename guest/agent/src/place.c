#include "place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform.h"
#include "util.h"

/* In place, so that a mount of the file shows the new content. */
static int overwrite(const char *path, mode_t mode, const void *content, size_t size) {
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK;
    int fd = open(path, flags, mode);
    if (fd < 0 && errno == ENOENT && make_parents(path) == 0) fd = open(path, flags, mode);
    if (fd < 0) return -1;
    bool done = write_all(fd, content, size) == 0 && ftruncate(fd, size) == 0 && fchmod(fd, mode) == 0;
    int error = errno;
    close(fd);
    errno = error;
    return done ? 0 : -1;
}

static int cover(const char *path, const char *source) {
    struct stat ours, theirs;
    if (stat(source, &ours) < 0) return -1;
    if (stat(path, &theirs) < 0) {
        unlink(path); /* A link to nowhere, as resolv.conf is in many images. */
        if (overwrite(path, 0644, "", 0) < 0) return -1;
    } else if (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino) {
        return 0;
    }
    return mount(source, path, NULL, MS_BIND, NULL);
}

const char *place_file(const char *path, mode_t mode, const void *content, size_t size) {
    static bool has_placed;
    char source[PATH_MAX];
    bool direct = !strncmp(path, "/run/", 5);
    snprintf(source, sizeof source, "%s%s", direct ? "" : RUN_DIR "/covers", path);
    if (overwrite(source, mode, content, size) == 0 && (direct || cover(path, source) == 0)) {
        has_placed = true;
        return NULL;
    }
    /* What a workload has since done to its own disk must not keep the sandbox from resuming. */
    return has_placed && (errno == ENOSPC || errno == EISDIR || errno == ENOTDIR || errno == EROFS)
               ? NULL
               : failure("place %s", path);
}
