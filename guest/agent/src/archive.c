/* Sending a whole tree, as entries with their bytes. The host turns them into tar. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "worker.h"

static size_t top_length;

static void archive(char path[static PATH_MAX], const struct stat *found) {
    struct stat status = *found;
    const char *name = path[top_length] ? path + top_length + 1 : path;
    if (S_ISREG(status.st_mode)) {
        int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0 && errno == ENOENT && name != path) return;
        if (fd < 0) worker_fail(path);
        send_entry(path, name, &status, false);
        uint64_t sent = send_content(path, fd, status.st_size);
        errno = ESTALE;
        if (sent < (uint64_t)status.st_size) worker_fail(path);
        close(fd);
    } else if (S_ISLNK(status.st_mode) || S_ISDIR(status.st_mode)) {
        send_entry(path, name, &status, false);
        if (S_ISDIR(status.st_mode) && each_entry(path, archive) < 0 && errno != ENOENT) worker_fail(path);
    } else if (name == path) {
        errno = EINVAL;
        worker_fail(path);
    }
}

void archive_tree(char path[static PATH_MAX]) {
    struct stat status;
    if (lstat(path, &status) < 0) worker_fail(path);
    top_length = strlen(path);
    archive(path, &status);
    worker_succeed();
}
