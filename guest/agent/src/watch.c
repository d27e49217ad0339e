/* Reports the changes in a directory, until the host closes the stream. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "drafts.h"
#include "files.h"
#include "util.h"
#include "worker.h"

struct watch {
    struct watch *next;
    int descriptor;
    char path[];
};

static struct watch *watches;
static int inotify;
static size_t top_length;
static bool started;

static void report(enum change change, const char *path) {
    size_t record = record_begin(&worker_out, TAG_ENTRY);
    put_u8(&worker_out, change);
    put_text(&worker_out, path + top_length + 1);
    record_end(&worker_out, record);
}

static int add(const char *path, uint32_t flags) {
    int descriptor = inotify_add_watch(
        inotify, path, flags | IN_ONLYDIR | IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF |
                           IN_CLOSE_WRITE);
    if (descriptor < 0) return -1;
    struct watch *watch = allocate(sizeof *watch + strlen(path) + 1);
    *watch = (struct watch){watches, descriptor};
    strcpy(watch->path, path);
    watches = watch;
    return descriptor;
}

static void visit(char path[static PATH_MAX], const struct stat *status);

/* A directory that has vanished, or that the user may not read, is passed over. */
static void add_tree(char path[static PATH_MAX]) {
    if (add(path, IN_DONT_FOLLOW) >= 0) {
        each_entry(path, visit);
    } else if (errno == ENOSPC) {
        errno = EMFILE;
        worker_fail(path);
    }
}

/* What a new directory holds was made before it could be watched. */
static void visit(char path[static PATH_MAX], const struct stat *status) {
    if (started) report(CHANGE_CREATE, path);
    if (S_ISDIR(status->st_mode)) add_tree(path);
}

static void drop_tree(const char *path) {
    size_t length = strlen(path);
    for (struct watch **place = &watches, *watch; (watch = *place);) {
        if (strncmp(watch->path, path, length) || (watch->path[length] && watch->path[length] != '/')) {
            place = &watch->next;
            continue;
        }
        inotify_rm_watch(inotify, watch->descriptor);
        *place = watch->next;
        free(watch);
    }
}

static void handle(const struct inotify_event *event, bool recursive) {
    const struct watch *watch = watches;
    while (watch && watch->descriptor != event->wd) watch = watch->next;
    char path[PATH_MAX];
    if (!watch || !event->len || snprintf(path, sizeof path, "%s/%s", watch->path, event->name) >= PATH_MAX) return;
    if (is_drafts(event->name)) return;

    /* A file that is renamed over one that was just closed after writing is its new content. */
    static char closed[PATH_MAX];
    bool same = !strcmp(path, closed), replaced = same && event->mask & IN_MOVED_TO;
    if (event->mask & IN_CLOSE_WRITE) strcpy(closed, path);
    else if (same || event->mask & IN_MOVED_FROM) *closed = 0;
    if (replaced) {
        report(CHANGE_WRITE, path);
        return;
    }

    bool appeared = event->mask & (IN_CREATE | IN_MOVED_TO), left = event->mask & (IN_DELETE | IN_MOVED_FROM);
    if (appeared) report(CHANGE_CREATE, path);
    if (left) report(event->mask & IN_DELETE ? CHANGE_REMOVE : CHANGE_RENAME, path);
    if (event->mask & IN_MODIFY) report(CHANGE_WRITE, path);
    if (event->mask & IN_ATTRIB) report(CHANGE_CHMOD, path);
    if (recursive && left) drop_tree(path);
    if (recursive && appeared) add_tree(path);
}

void watch_directory(const char *directory, bool recursive) {
    static char events[MAX_PAYLOAD] __attribute__((aligned(8)));
    char path[PATH_MAX];
    strcpy(path, directory);
    top_length = strlen(path);
    inotify = inotify_init();
    int top = inotify < 0 ? -1 : add(path, 0);
    if (top < 0 || (recursive && each_entry(path, visit) < 0)) worker_fail(directory);
    put_empty_record(&worker_out, TAG_OK);
    started = true;

    for (;;) {
        worker_flush();
        struct pollfd waits[] = {{.fd = worker_socket, .events = POLLIN}, {.fd = inotify, .events = POLLIN}};
        if (poll(waits, COUNT(waits), -1) <= 0) continue;
        if (waits[0].revents) _exit(0);
        ssize_t size = read(inotify, events, sizeof events);
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const struct inotify_event *)(events + at);
            bool gone = event->wd == top && event->mask & (IN_IGNORED | IN_MOVE_SELF);
            errno = gone ? ENOENT : ESTALE;
            if (gone || event->mask & IN_Q_OVERFLOW) worker_fail(directory);
            handle(event, recursive);
            at += sizeof *event + event->len;
        }
    }
}
