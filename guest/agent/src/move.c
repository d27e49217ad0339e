/* Renaming, also where the kernel will not: between two mounts, and for a directory of the image under an overlay. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "util.h"
#include "worker.h"

static const char *destination;
static size_t source_length;

static int copy_file(const char *from, const char *to) {
    static char bytes[MAX_PAYLOAD];
    int in = open(from, O_RDONLY | O_NOFOLLOW);
    if (in < 0) worker_fail(from);
    int out = open(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (out < 0) return -1;
    for (ssize_t count; (count = read(in, bytes, sizeof bytes));)
        if (count < 0 || write_all(out, bytes, count) < 0) return -1;
    close(in);
    return close(out);
}

static int copy_link(const char *from, const char *to) {
    static char target[PATH_MAX];
    ssize_t length = readlink(from, target, sizeof target - 1);
    if (length < 0) worker_fail(from);
    target[length] = 0;
    return symlink(target, to);
}

static const char *destination_of(const char *path) {
    static char to[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(to, sizeof to, "%s%s", destination, path + source_length) >= PATH_MAX) worker_fail(path);
    return to;
}

static void copy(char path[static PATH_MAX], const struct stat *status) {
    const char *to = destination_of(path);
    int made = S_ISDIR(status->st_mode)   ? mkdir(to, 0700)
               : S_ISREG(status->st_mode) ? copy_file(path, to)
               : S_ISLNK(status->st_mode) ? copy_link(path, to)
                                          : mknod(to, status->st_mode, status->st_rdev);
    if (made < 0) worker_fail(to);
    if (S_ISDIR(status->st_mode) && each_entry(path, copy) < 0) worker_fail(path);
    to = destination_of(path);
    lchown(to, status->st_uid, status->st_gid); /* Only root can keep the owner. */
    if (!S_ISLNK(status->st_mode)) chmod(to, status->st_mode & 07777);
    utimensat(AT_FDCWD, to, (struct timespec[]){status->st_atim, status->st_mtim}, AT_SYMLINK_NOFOLLOW);
}

void move_tree(char source[static PATH_MAX], const char *to) {
    struct stat status;
    if (lstat(source, &status) < 0) worker_fail(source);
    if (make_parents(to) < 0) worker_fail(to);
    if (rename(source, to) == 0) return;
    if (errno != EXDEV) worker_fail(errno == EACCES && access(source, W_OK) < 0 ? source : to);

    if ((S_ISDIR(status.st_mode) ? rmdir(to) : unlink(to)) < 0 && errno != ENOENT) worker_fail(to);
    destination = to;
    source_length = strlen(source);
    copy(source, &status);
    remove_tree(source, &status);
}
