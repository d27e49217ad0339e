/* Writing one file, whole or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "attributes.h"
#include "drafts.h"
#include "files.h"
#include "mounts.h"
#include "platform.h"
#include "user.h"
#include "util.h"
#include "worker.h"

enum { WRITING = O_WRONLY | O_NONBLOCK | O_NOCTTY, CREATING = O_RDWR | O_CREAT | O_EXCL, MOST_LINKS = 40 };

/* The content's first record, and how many of its bytes have come in all. */
static char head[MAX_PAYLOAD];
static off_t received;

int copy_range(int from, int to, off_t start, off_t end) {
    static char bytes[WINDOW];
    if (start < end && lseek(to, start, SEEK_SET) < 0) return -1;
    for (ssize_t count = 1; count && start < end; start += count) {
        count = pread(from, bytes, least(sizeof bytes, end - start), start);
        if (count < 0 || write_all(to, bytes, count) < 0) return -1;
    }
    return 0;
}

/* All the room that the content needs is taken before the first old byte changes. */
int overwrite_in_place(int from, int to) {
    struct stat new, old;
    if (fstat(from, &new) < 0 || fstat(to, &old) < 0) return -1;
    off_t shared = least(new.st_size, old.st_size);
    if (shared && fallocate(to, 0, 0, shared) < 0 && (errno == ENOSPC || errno == EDQUOT)) return -1;
    if (copy_range(from, to, shared, new.st_size) < 0) {
        int error = errno;
        ftruncate(to, old.st_size);
        return errno = error, -1;
    }
    return copy_range(from, to, 0, shared) < 0 || (old.st_size > shared && ftruncate(to, shared) < 0) ? -1 : 0;
}

void inherit_group(const char *path, const char *directory, const struct stat *status) {
    static const char acl_name[] = "system.posix_acl_default";
    char acl[4096];
    ssize_t size = getxattr(directory, acl_name, acl, sizeof acl);
    if (size > 0) setxattr(path, acl_name, acl, size, 0);
    if (!(status->st_mode & S_ISGID)) return;
    user_lift_checks(true);
    if (chown(path, -1, status->st_gid) == 0) chmod(path, S_ISGID | 0755);
    user_lift_checks(false);
}

/* The name that the content gets: that at the end of a chain of links, even if nothing is there yet. */
static void follow_links(const char *path, char end[static PATH_MAX]) {
    char target[PATH_MAX];
    strcpy(end, path);
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(end, target, sizeof target - 1)) > 0; i++) {
        target[length] = 0;
        char *name = *target == '/' ? end : strrchr(end, '/') + 1;
        errno = ENAMETOOLONG;
        if (name - end + length >= PATH_MAX) worker_fail(path);
        strcpy(name, target);
    }
}

/* With attributes, even none, a file gets those and becomes the user's. */
static int claim(int fd, char **attributes) {
    struct stat status;
    if (!attributes || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) return 0;
    return status.st_uid != geteuid() && fchown(fd, geteuid(), getegid()) < 0 ? -1 : attributes_replace(fd, attributes);
}

static void receive(const char *path, int fd, enum tag tag, struct cursor *record) {
    if (write_all(fd, head, received) < 0) worker_fail(path);
    for (; tag == TAG_BYTES; tag = worker_receive(record)) {
        if (write_all(fd, record->at, record->left) < 0) worker_fail(path);
        received += record->left;
    }
    if (tag != TAG_OK) worker_fail(path);
}

/* Makes the draft the same as the old file in all but content, if a rename can then stand for a write to that file. */
static bool can_stand_in(int draft, int old, const char *name) {
    struct stat status, named, ours;
    if (fstat(old, &status) < 0 || lstat(name, &named) < 0 || fstat(draft, &ours) < 0) return false;
    if (status.st_nlink > 1 || status.st_ino != named.st_ino || status.st_dev != named.st_dev) return false;
    if (platform->is_open_volume_file && platform->is_open_volume_file(name)) return false;
    bool same_owner = ours.st_uid == status.st_uid && ours.st_gid == status.st_gid;
    /* A write by anyone but root clears the set-id bits. */
    return attributes_copy(old, draft) == 0 && (same_owner || fchown(draft, status.st_uid, status.st_gid) == 0) &&
           fchmod(draft, status.st_mode & (geteuid() ? 01777 : 07777)) == 0;
}

/* Gives 1 if the draft was renamed, 0 if it was copied, or -1 with errno. */
static int commit(const char *path, const char *name, const char *draft, int fd, char **attributes) {
    int old = open(path, WRITING);
    if (old < 0 && errno != ENOENT) return -1;
    bool renames = old < 0 || can_stand_in(fd, old, name);
    if (renames && claim(fd, attributes) < 0) return -1;
    /* A watch takes this close, and the rename right after it, for a write. */
    if (old >= 0) close(old);
    if (renames && (rename(draft, name) == 0 || (errno == ENOENT && make_parents(path) == 0 && rename(draft, name) == 0))) {
        /* So that whoever waits for a write to this name hears of one. */
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}});
        return 1;
    }
    /* The file has a second name, is a mount, must stay open or is another's, or the user may not change its directory. */
    if (old < 0 || (old = open(path, WRITING)) < 0) return -1;
    return overwrite_in_place(fd, old) < 0 || claim(old, attributes) < 0 ? -1 : close(old);
}

/* Content that is whole at once has no use for a private directory, which takes longer than the write itself. Gives
 * false if no draft can be made beside the file. */
static bool write_small(const char *path, const char *name, char **attributes) {
    char draft[PATH_MAX + sizeof SMALL_DRAFT];
    strcpy(strrchr(strcpy(draft, name), '/') + 1, SMALL_DRAFT);
    drafts_take_turn();
    int fd = open(draft, CREATING, 0644);
    if (fd < 0 && (errno == EEXIST ? unlink(draft) == 0 : errno == ENOENT && make_parents(path) == 0))
        fd = open(draft, CREATING, 0644);
    if (fd < 0) return false;
    int result = write_all(fd, head, received) < 0 ? -1 : commit(path, name, draft, fd, attributes), error = errno;
    if (result != 1) unlink(draft);
    errno = error;
    if (result < 0) worker_fail(path);
    return true;
}

/* Gives the descriptor of a new draft in a private directory. */
static int open_draft(const char *path, const char *name, bool exists, char draft[static PATH_MAX]) {
    char directory[PATH_MAX];
    struct stat status;
    /* The rights count when the content is whole. This look only spares a long upload that is bound to fail. */
    if (nearest_directory(dirname(strcpy(draft, name)), directory) < 0 || stat(directory, &status) < 0 ||
        !user_may(exists ? path : directory, W_OK))
        worker_fail(path);
    const char *folder = drafts_open(directory);
    /* Some mounts, such as /proc, take no new files. */
    if (!folder && exists) folder = drafts_open("/");
    if (!folder) worker_fail(path);
    if (!exists) inherit_group(folder, directory, &status);
    join_path(draft, folder, "new");
    int fd = open(draft, CREATING, 0644);
    if (fd < 0) worker_fail(path);
    return fd;
}

void write_file(const char *path, char **attributes) {
    struct cursor record;
    enum tag tag = worker_receive(&record);
    if (tag == TAG_BYTES && record.left <= sizeof head) {
        memcpy(head, record.at, received = record.left);
        tag = worker_receive(&record);
    }
    if (tag == TAG_ERROR) _exit(1);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT) worker_fail(path);
    /* A pipe or a device has no content to keep. Emptying a file is one step, and must work on a full disk. */
    if (exists && (!S_ISREG(status.st_mode) || (tag == TAG_OK && !received))) {
        if (S_ISREG(status.st_mode)) drafts_take_turn();
        int fd = open(path, WRITING);
        if (fd < 0 || claim(fd, attributes) < 0 || (S_ISREG(status.st_mode) && ftruncate(fd, 0) < 0)) worker_fail(path);
        receive(path, fd, tag, &record);
        return;
    }
    errno = EISDIR;
    if (is_nameless(path) || path[strlen(path) - 1] == '/') worker_fail(path);

    char name[PATH_MAX], draft[PATH_MAX];
    follow_links(path, name);
    if (tag == TAG_OK && write_small(path, name, attributes)) return;
    int fd = open_draft(path, name, exists, draft);
    receive(path, fd, tag, &record);
    drafts_take_turn();
    if (commit(path, name, draft, fd, attributes) < 0) worker_fail(path);
    close(fd);
}
