/* Whole trees, as entries with their bytes. The host turns them into tar and back. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "util.h"
#include "worker.h"

static size_t top_length;
static bool is_root;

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

struct entry {
    mode_t mode;
    uid_t uid;
    gid_t gid;
    struct timespec times[2];
    char path[PATH_MAX], target[PATH_MAX];
};

/* A directory gets its mode and time last, since it may be read-only and its entries change its time. */
struct pending {
    struct pending *next;
    mode_t mode;
    struct timespec times[2];
    char path[];
};

static void join(char path[static PATH_MAX], const char *directory, const char *name) {
    errno = ENAMETOOLONG;
    if (snprintf(path, PATH_MAX, "%s%s%s", directory, *directory ? "/" : "", name) >= PATH_MAX) worker_fail(name);
}

/* As with tar, only root keeps owners. A volume may have no such user, which is no reason to fail. */
static void keep_owner(const struct entry *entry) {
    if (is_root) lchown(entry->path, entry->uid, entry->gid);
}

/* Gives a file's descriptor, and for anything else 0. */
static int create_once(const struct entry *entry) {
    if (S_ISLNK(entry->mode)) return symlink(entry->target, entry->path);
    if (S_ISFIFO(entry->mode)) return mkfifo(entry->path, entry->mode & 0777);
    if (!S_ISREG(entry->mode)) return link(entry->target, entry->path);
    return open(entry->path, O_WRONLY | O_CREAT | O_EXCL, entry->mode & 0777);
}

/* What is in the way is replaced and never written through. */
static int create(const struct entry *entry) {
    int result = create_once(entry);
    if (result < 0 && errno == ENOENT && make_parents(entry->path) == 0) result = create_once(entry);
    if (result < 0 && errno == EEXIST && strcmp(entry->path, entry->target) && unlink(entry->path) == 0)
        result = create_once(entry);
    if (result < 0) worker_fail(entry->path);
    return result;
}

/* Gives the record that follows the file's bytes. */
static enum tag extract_file(const struct entry *entry, struct cursor *record) {
    int fd = create(entry);
    enum tag tag;
    while ((tag = worker_receive(record)) == TAG_BYTES && write_all(fd, record->at, record->left) == 0) continue;
    if (tag == TAG_BYTES || tag == TAG_ERROR) {
        int error = errno;
        unlink(entry->path);
        errno = error;
        worker_fail(entry->path);
    }
    keep_owner(entry);
    if (entry->mode & 07000) fchmod(fd, entry->mode & 07777);
    futimens(fd, entry->times);
    if (close(fd) < 0) worker_fail(entry->path);
    return tag;
}

static struct pending *extract_directory(const struct entry *entry, struct pending *next) {
    int made = make_directories(entry->path);
    if (made < 0 && errno == ENOTDIR && unlink(entry->path) == 0) made = make_directories(entry->path);
    if (made < 0) worker_fail(entry->path);
    keep_owner(entry);
    struct pending *pending = allocate(sizeof *pending + strlen(entry->path) + 1);
    *pending = (struct pending){next, entry->mode & 07777, {entry->times[0], entry->times[1]}};
    strcpy(pending->path, entry->path);
    return pending;
}

void extract_tree(const char *directory) {
    static struct entry entry;
    struct pending *pending = NULL;
    struct cursor record;
    if (make_directories(directory) < 0) worker_fail(directory);
    umask(0);
    is_root = geteuid() == 0;

    enum tag tag = worker_receive(&record);
    while (tag == TAG_ENTRY) {
        entry.mode = take_u32(&record);
        entry.uid = take_u32(&record);
        entry.gid = take_u32(&record);
        take_u64(&record); /* The size. */
        entry.times[0].tv_sec = take_u64(&record);
        entry.times[0].tv_nsec = take_u32(&record);
        entry.times[1] = entry.times[0];
        const char *name = take_text(&record);
        join(entry.path, directory, name);
        join(entry.target, S_ISLNK(entry.mode) ? "" : directory, take_text(&record));

        if (S_ISREG(entry.mode)) {
            tag = extract_file(&entry, &record);
            continue;
        }
        bool is_top = !name[strspn(name, "./")] && !strstr(name, ".."); /* The destination keeps its mode. */
        if (!S_ISDIR(entry.mode)) create(&entry);
        else if (!is_top) pending = extract_directory(&entry, pending);
        if (S_ISLNK(entry.mode) || S_ISFIFO(entry.mode)) {
            keep_owner(&entry);
            utimensat(AT_FDCWD, entry.path, entry.times, AT_SYMLINK_NOFOLLOW);
        }
        tag = worker_receive(&record);
    }
    if (tag != TAG_OK) _exit(1);
    for (; pending; pending = pending->next) {
        /* Failures are ignored: a directory that existed already may belong to another user. */
        utimensat(AT_FDCWD, pending->path, pending->times, 0);
        chmod(pending->path, pending->mode);
    }
    worker_succeed();
}
