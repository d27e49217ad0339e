/* Renaming, also where the kernel will not: between two mounts, and for a directory of the image under an overlay. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "attributes.h"
#include "drafts.h"
#include "files.h"
#include "mounts.h"
#include "user.h"
#include "util.h"
#include "worker.h"

static const char *destination;
static char draft[PATH_MAX];
static size_t source_length;

static int copy_file(const char *from, const char *to) {
    int in = open(from, O_RDONLY | O_NOFOLLOW);
    if (in < 0) worker_fail(from);
    int out = open(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (out < 0 || copy_range(in, out, 0, INT64_MAX) < 0) return -1;
    attributes_copy(in, out); /* Not every mount has them. */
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

/* The counterpart of a path of the source, below the draft or the destination. */
static const char *below(const char *top, const char *path) {
    static char to[PATH_MAX];
    if (snprintf(to, sizeof to, "%s%s", top, path + source_length) < PATH_MAX) return to;
    errno = ENAMETOOLONG;
    worker_fail(path);
}

static void copy(char path[static PATH_MAX], const struct stat *status) {
    const char *to = below(draft, path);
    int made = S_ISDIR(status->st_mode)   ? mkdir(to, 0700)
               : S_ISREG(status->st_mode) ? copy_file(path, to)
               : S_ISLNK(status->st_mode) ? copy_link(path, to)
                                          : mknod(to, status->st_mode, status->st_rdev);
    if (made < 0) worker_fail(below(destination, path));
    if (S_ISDIR(status->st_mode) && each_entry(path, copy) < 0) worker_fail(path);
    to = below(draft, path);
    lchown(to, status->st_uid, status->st_gid); /* Only root can keep the owner. */
    /* A directory cannot be renamed while it is read-only, so the top one gets its mode afterwards. */
    bool waits = S_ISDIR(status->st_mode) && !path[source_length];
    if (!S_ISLNK(status->st_mode) && !waits) chmod(to, status->st_mode & 07777);
    utimensat(AT_FDCWD, to, (struct timespec[]){status->st_atim, status->st_mtim}, AT_SYMLINK_NOFOLLOW);
}

int copy_over(char source[static PATH_MAX], const char *to, const char *directory) {
    struct stat status;
    const char *folder = lstat(source, &status) < 0 ? NULL : drafts_open(directory);
    if (!folder) return -1;
    join_path(draft, folder, "new");
    destination = to;
    source_length = strlen(source);
    copy(source, &status);
    int result = rename(draft, to), error = errno;
    if (result == 0 && S_ISDIR(status.st_mode)) chmod(to, status.st_mode & 07777);
    drafts_close();
    errno = error;
    return result;
}

static void require_removable(char path[static PATH_MAX], const struct stat *status) {
    static char parent[PATH_MAX];
    struct stat directory;
    const char *above = dirname(strcpy(parent, path));
    if (!user_may(above, W_OK | X_OK) || stat(above, &directory) < 0 || !user_may_unlink(&directory, status))
        worker_fail(path);
    if (S_ISDIR(status->st_mode) && each_entry(path, require_removable) < 0) worker_fail(path);
}

void move_tree(char source[static PATH_MAX], const char *to) {
    struct stat status;
    if (lstat(source, &status) < 0) worker_fail(source);
    if (make_parents(to) < 0) worker_fail(to);
    if (rename(source, to) == 0) return;
    if (errno != EXDEV) worker_fail(errno == EACCES && access(source, W_OK) < 0 ? source : to);

    /* Once the destination is replaced there is no way back, so whatever would keep the source is found first. */
    char real[PATH_MAX], parent[PATH_MAX];
    if (!S_ISLNK(status.st_mode) && nearest_directory(source, real) == 0 && holds_mount(real)) {
        errno = EBUSY;
        worker_fail(source);
    }
    require_removable(source, &status);
    if (copy_over(source, to, dirname(strcpy(parent, to))) < 0) worker_fail(to);
    remove_tree(source, &status);
}
