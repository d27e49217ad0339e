/* Unpacking an archive's entries. They gather in a draft, which is the working directory, and go to their places only
 * once the last has come and nothing is found to be in their way. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attributes.h"
#include "drafts.h"
#include "files.h"
#include "mounts.h"
#include "platform.h"
#include "user.h"
#include "util.h"
#include "worker.h"

struct entry {
    mode_t mode;
    uid_t uid;
    gid_t gid;
    struct timespec times[2];
    char *attributes; /* Allocated, or NULL. */
};

/* A directory gets its mode and time last, since it may be read-only and its entries change its time. */
struct pending {
    struct pending *next;
    struct entry entry;
    char name[];
};

static const char *top;
static bool is_root;
/* The directory of the draft that was made or checked last. */
static char entered[PATH_MAX];

/* Where a name of the draft belongs, until the next call. */
static const char *place_of(const char *name) {
    static char path[PATH_MAX];
    int error = errno;
    join_path(path, top, name);
    errno = error;
    return path;
}

static _Noreturn void fail(const char *name) { worker_fail(place_of(name)); }

/* Gives false if either cannot be opened. */
static bool write_into(const char *name, const char *place) {
    struct stat status;
    int from = open(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    int to = from < 0 || fstat(from, &status) < 0 || !S_ISREG(status.st_mode) ? -1 : open(place, O_WRONLY | O_NONBLOCK | O_NOCTTY);
    if (to >= 0) {
        if (overwrite_in_place(from, to) < 0) fail(name);
        fchmod(to, status.st_mode & 0777);
        futimens(to, (struct timespec[]){status.st_atim, status.st_mtim});
        close(to);
    }
    if (from >= 0) close(from);
    return to >= 0;
}

static void put_in_place(char name[static PATH_MAX], bool is_directory) {
    const char *place = place_of(name);
    if (platform->is_open_volume_file && platform->is_open_volume_file(place) && write_into(name, place)) return;
    /* What is in the way is replaced and never written through. */
    if (rename(name, place) == 0) return;
    if (errno == ENOTDIR && is_directory && unlink(place) == 0 && rename(name, place) == 0) return;
    char parent[PATH_MAX];
    if (errno == EXDEV && copy_over(name, place, dirname(strcpy(parent, place))) == 0) return;
    /* A mounted file, such as /etc/hosts, can only be written to. */
    if (errno != EBUSY || !write_into(name, place)) fail(name);
}

/* Goes through a directory of the draft whose place is a directory too. It checks, or else it moves. */
static void merge(char name[static PATH_MAX], const struct stat *parent, bool checks) {
    DIR *listing = opendir(*name ? name : ".");
    if (!listing) fail(name);
    int refusal = !checks || user_may(place_of(name), W_OK | X_OK) ? 0 : errno;
    size_t length = strlen(name);
    for (const struct dirent *found; errno = 0, found = readdir(listing); name[length] = 0) {
        struct stat status;
        if (is_nameless(found->d_name)) continue;
        strcpy(stpcpy(name + length, length ? "/" : ""), found->d_name);
        bool is_directory = found->d_type == DT_UNKNOWN ? lstat(name, &status) == 0 && S_ISDIR(status.st_mode)
                                                        : found->d_type == DT_DIR;
        if (is_directory && stat(place_of(name), &status) == 0 && S_ISDIR(status.st_mode)) {
            merge(name, &status, checks);
        } else if (!checks) {
            put_in_place(name, is_directory);
        } else if ((errno = refusal)) {
            fail(name);
        } else if (lstat(place_of(name), &status) == 0) {
            errno = EISDIR;
            if (S_ISDIR(status.st_mode) || !user_may_unlink(parent, &status)) fail(name);
        }
    }
    if (errno) fail(name);
    closedir(listing);
}

static void commit(void) {
    char name[PATH_MAX] = "";
    struct stat status;
    if (make_directories(top) < 0 || stat(top, &status) < 0) worker_fail(top);
    merge(name, &status, true);
    merge(name, &status, false);
}

static void begin(void) {
    char real[PATH_MAX];
    struct stat status;
    if (nearest_directory(top, real) < 0 || stat(real, &status) < 0) worker_fail(top);
    errno = ENOTDIR;
    const char *draft = S_ISDIR(status.st_mode) ? drafts_open(real) : NULL;
    if (!draft || chdir(draft) < 0) worker_fail(top);
    inherit_group(".", real, &status);
    *entered = 0;
}

/* Gives false if the name is a link that the archive itself has made. */
static bool make_directory(const char *name, bool replaces) {
    struct stat status;
    if (mkdir(name, 0755) < 0) {
        if (errno != EEXIST || lstat(name, &status) < 0) fail(name);
        if (S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)) return S_ISDIR(status.st_mode);
        errno = ENOTDIR;
        if (!replaces || unlink(name) < 0 || mkdir(name, 0755) < 0) fail(name);
    }
    if (stat(place_of(name), &status) < 0) return true;
    errno = ENOTDIR;
    if (S_ISDIR(status.st_mode)) inherit_group(name, place_of(name), &status);
    else if (!replaces) fail(name);
    return true;
}

/* Makes the parents of a name in the draft, and for a directory that too. */
static void enter(char *name, bool is_directory) {
    size_t length = 0;
    for (char *end = name; (end = strchrnul(end + 1, '/')), *end || is_directory;) {
        char after = *end;
        length = end - name;
        *end = 0;
        bool known = !strncmp(entered, name, length) && (!entered[length] || entered[length] == '/');
        if (!known && !make_directory(name, !after)) {
            /* Where that link leads shows only once it has its place, so what has come so far cannot wait. */
            commit();
            drafts_close();
            begin();
            *end = after;
            enter(name, is_directory);
            return;
        }
        if (!known) strcpy(entered, name);
        if (!(*end = after)) return;
    }
}

/* Gives a file's descriptor, and for anything else 0. */
static int create_once(const struct entry *entry, const char *name, const char *target) {
    if (S_ISREG(entry->mode)) return open(name, O_WRONLY | O_CREAT | O_EXCL, entry->mode & 0777);
    if (S_ISLNK(entry->mode)) return symlink(target, name);
    if (S_ISFIFO(entry->mode)) return mkfifo(name, entry->mode & 0777);
    struct stat status;
    if (lstat(target, &status) < 0 && (errno != ENOENT || lstat(target = place_of(target), &status) < 0)) return -1;
    if (link(target, name) < 0) return -1;
    /* gVisor's overlay gives the file to whoever links it. */
    if (is_root && lchown(name, status.st_uid, status.st_gid) == 0 && S_ISREG(status.st_mode))
        chmod(name, status.st_mode & 07777);
    return 0;
}

/* A snapshot's layer, which is unpacked at the top, has zeros for the holes of a sparse file that may exceed the disk. */
static int append(int fd, const struct cursor *bytes) {
    bool is_hole = !strcmp(top, "/") && bytes->left && !*bytes->at && !memcmp(bytes->at, bytes->at + 1, bytes->left - 1);
    if (!is_hole) return write_all(fd, bytes->at, bytes->left);
    off_t end = lseek(fd, bytes->left, SEEK_CUR);
    return end < 0 ? -1 : ftruncate(fd, end);
}

/* Gives the record that follows the entry and its bytes. */
static enum tag create(const struct entry *entry, const char *name, const char *target, struct cursor *record) {
    int fd = create_once(entry, name, target);
    bool own_target = !(entry->mode & S_IFMT) && !strcmp(name, target);
    if (fd < 0 && errno == EEXIST && !own_target && unlink(name) == 0) fd = create_once(entry, name, target);
    if (fd < 0) fail(name);
    enum tag tag;
    while ((tag = worker_receive(record)) == TAG_BYTES)
        if (!S_ISREG(entry->mode) || append(fd, record) < 0) fail(name);
    /* As with tar, only root keeps owners. A volume may have no such user, which is no reason to fail. */
    if (is_root && entry->mode & S_IFMT) lchown(name, entry->uid, entry->gid);
    if (S_ISREG(entry->mode)) {
        if (entry->mode & 07000) fchmod(fd, entry->mode & 07777);
        attributes_restore(name, entry->attributes);
        futimens(fd, entry->times);
        if (close(fd) < 0) fail(name);
    } else if (entry->mode & S_IFMT) {
        utimensat(AT_FDCWD, name, entry->times, AT_SYMLINK_NOFOLLOW);
    }
    return tag;
}

/* Copies a path without its empty and "." names. The host has refused those with "..". */
static void tidy(char name[static PATH_MAX], const char *given) {
    char *end = name;
    errno = ENAMETOOLONG;
    if (strlen(given) >= PATH_MAX) worker_fail(given);
    for (size_t length; *given; given += length + (given[length] == '/')) {
        length = strcspn(given, "/");
        if (!length || (length == 1 && *given == '.')) continue;
        if (end != name) *end++ = '/';
        end = mempcpy(end, given, length);
    }
    *end = 0;
}

void extract_tree(const char *directory) {
    static char name[PATH_MAX], target[PATH_MAX];
    struct pending *pending = NULL;
    struct cursor record;
    top = directory;
    is_root = geteuid() == 0;
    umask(0);
    begin();

    enum tag tag = worker_receive(&record);
    while (tag == TAG_ENTRY) {
        struct entry entry;
        entry.mode = take_u32(&record);
        entry.uid = take_u32(&record);
        entry.gid = take_u32(&record);
        take_u64(&record); /* The size. */
        entry.times[0].tv_sec = take_u64(&record);
        entry.times[0].tv_nsec = take_u32(&record);
        entry.times[1] = entry.times[0];
        tidy(name, take_text(&record));
        if (S_ISLNK(entry.mode)) snprintf(target, sizeof target, "%s", take_text(&record));
        else tidy(target, take_text(&record));
        entry.attributes = record.left ? strdup(take_text(&record)) : NULL;

        if (*name) enter(name, S_ISDIR(entry.mode));
        if (!S_ISDIR(entry.mode)) {
            errno = EISDIR;
            if (!*name) worker_fail(top);
            tag = create(&entry, name, target, &record);
            free(entry.attributes);
            continue;
        }
        if (*name) { /* The destination keeps its mode. */
            struct pending *next = pending;
            pending = allocate(sizeof *pending + strlen(name) + 1);
            *pending = (struct pending){next, entry};
            strcpy(pending->name, name);
        }
        tag = worker_receive(&record);
    }
    if (tag != TAG_OK) worker_fail(top);
    drafts_take_turn();
    commit();
    for (; pending; pending = pending->next) {
        /* Failures are ignored: a directory that existed already may belong to another user. */
        const char *place = place_of(pending->name);
        if (is_root) lchown(place, pending->entry.uid, pending->entry.gid);
        attributes_restore(place, pending->entry.attributes);
        utimensat(AT_FDCWD, place, pending->entry.times, 0);
        chmod(place, pending->entry.mode & 07777);
    }
    worker_succeed();
}
