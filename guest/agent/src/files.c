#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attributes.h"
#include "children.h"
#include "relay.h"
#include "user.h"
#include "util.h"
#include "worker.h"

static void resolve(char path[static PATH_MAX], const char *given, const char *workdir, const char *home) {
    if (given[0] == '~' && (!given[1] || given[1] == '/')) {
        workdir = "";
        given += given[1] ? 2 : 1;
    }
    const char *parts[] = {home, workdir, given};
    size_t length = 0;
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (*parts[i] == '/') length = 0;
        if (!*parts[i]) continue;
        bool joins = length && path[length - 1] != '/';
        length += snprintf(path + length, PATH_MAX - length, "%s%s", joins ? "/" : "", parts[i]);
        errno = ENAMETOOLONG;
        if (length >= PATH_MAX) worker_fail(given);
    }
}

static void send_with_owner(char path[static PATH_MAX], const struct stat *status) {
    send_entry(path, path, status, true);
}

static void read_file(const char *path) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) worker_fail(path);
    send_content(path, fd, UINT64_MAX);
}

/* In place, as a shell would, so that owner, mode and links stay. A new file that is not whole is taken away again.
 * With attributes, even none, the file gets those and becomes the user's. */
static void write_file(const char *path, char **attributes) {
    int flags = O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY;
    struct cursor record;
    /* Nothing is truncated for a host that fails before its first byte. */
    enum tag tag = worker_receive(&record);
    if (tag == TAG_ERROR) _exit(1);
    if (make_parents(path) < 0) worker_fail(path);
    int fd = open(path, flags | O_EXCL, 0644);
    bool created = fd >= 0;
    if (!created && errno == EEXIST) fd = open(path, flags | O_TRUNC, 0644);
    if (fd < 0) worker_fail(path);

    struct stat status;
    if (attributes && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        ((status.st_uid != geteuid() && fchown(fd, geteuid(), getegid()) < 0) || attributes_replace(fd, attributes) < 0))
        tag = TAG_ERROR;
    while (tag == TAG_BYTES && write_all(fd, record.at, record.left) == 0) tag = worker_receive(&record);
    if (tag == TAG_OK && close(fd) == 0) return;
    int error = errno;
    if (created) unlink(path);
    errno = error;
    worker_fail(path);
}

static _Noreturn void make_directory(const char *path, const struct user *owner) {
    struct stat status;
    bool existed = stat(path, &status) == 0;
    if (make_directories(path) < 0) worker_fail(path);
    if (owner && !existed && chown(path, owner->uid, owner->gid) < 0) worker_fail(path);
    size_t record = record_begin(&worker_out, TAG_OK);
    put_u8(&worker_out, !existed);
    record_end(&worker_out, record);
    worker_exit();
}

void remove_tree(char path[static PATH_MAX], const struct stat *status) {
    bool is_directory = S_ISDIR(status->st_mode);
    if (is_directory && rmdir(path) == 0) return;
    if (is_directory && each_entry(path, remove_tree) < 0) worker_fail(path);
    if ((is_directory ? rmdir(path) : unlink(path)) < 0 && errno != ENOENT) worker_fail(path);
}

static struct stat status_of(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0) worker_fail(path);
    return status;
}

static _Noreturn void work(enum tag tag, struct cursor *request) {
    const char *name = take_text(request), *workdir = take_text(request);
    char path[PATH_MAX], other[PATH_MAX];
    struct stat status;
    struct user user;
    bool unchecked = *name == '+';
    name += unchecked;
    if (!user_find(name, &user)) {
        put_error(&worker_out, ABOUT_USER, 0, name);
        worker_exit();
    }
    resolve(path, take_text(request), workdir, user.home);
    if (tag == ASK_PROVIDE) make_directory(path, &user);
    if ((unchecked ? user_become_unchecked : user_become)(&user) < 0) worker_fail(path);

    switch (tag) {
    case ASK_STAT:
        status = status_of(path);
        send_with_owner(path, &status);
        worker_exit();
    case ASK_LIST:
        if (each_entry(path, send_with_owner) < 0) worker_fail(path);
        break;
    case ASK_READ: read_file(path); break;
    case ASK_WRITE: write_file(path, unchecked ? take_texts(request) : NULL); break;
    case ASK_MAKE_DIRECTORY: make_directory(path, NULL);
    case ASK_MOVE:
        resolve(other, take_text(request), workdir, user.home);
        move_tree(path, other);
        break;
    case ASK_REMOVE:
        /* With a slash at its end, a link's name would stand for the directory that it leads to. */
        for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';) path[--end] = 0;
        status = status_of(path);
        remove_tree(path, &status);
        break;
    case ASK_ARCHIVE: archive_tree(path);
    case ASK_EXTRACT: extract_tree(path);
    case ASK_WATCH: watch_directory(path, take_u8(request));
    default: _exit(1);
    }
    worker_succeed();
}

void files_start(struct stream *stream, enum tag tag, struct cursor *request) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        stream_fail(stream, ABOUT_AGENT, errno, "open a socket");
        return;
    }
    pid_t pid = children_fork();
    if (pid == 0) {
        worker_socket = ends[1];
        close_all_but(worker_socket);
        work(tag, request);
    }
    if (pid < 0) {
        stream_fail(stream, ABOUT_AGENT, errno, "start a worker");
        close(ends[0]);
    } else {
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        relay_start(stream, ends[0], PEER_WORKER);
    }
    close(ends[1]);
}
