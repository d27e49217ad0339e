#include "util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *describe(const char *format, va_list arguments) {
    static char text[1024];
    const char *cause = strerror(errno);
    char what[768];
    vsnprintf(what, sizeof what, format, arguments);
    snprintf(text, sizeof text, "%s: %s", what, cause);
    return text;
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    dprintf(2, "glovebox agent: %s\n", describe(format, arguments));
    va_end(arguments);
    _exit(1);
}

const char *failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = describe(format, arguments);
    va_end(arguments);
    return text;
}

void *allocate(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    if (!memory) die("allocate %zu bytes", size);
    return memory;
}

int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR) return -1;
        if (count > 0) done += count;
    }
    return 0;
}

int read_all(int fd, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(fd, (char *)bytes + done, size - done);
        if (count == 0) errno = EPIPE;
        if (count <= 0 && errno != EINTR) return -1;
        if (count > 0) done += count;
    }
    return 0;
}

static int close_keeping_errno(int fd, int result) {
    int error = errno;
    close(fd);
    errno = error;
    return result;
}

int write_text(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : close_keeping_errno(fd, write_all(fd, text, strlen(text)));
}

int read_text(const char *path, char *text, size_t capacity) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return -1;
    size_t size = 0;
    ssize_t count = 0;
    while (size < capacity - 1 && (count = read(fd, text + size, capacity - 1 - size)) > 0) size += count;
    text[size] = 0;
    return close_keeping_errno(fd, count < 0 ? -1 : 0);
}

int make_parents(const char *path) {
    const char *slash = strrchr(path, '/');
    char parent[PATH_MAX];
    if (!slash || slash == path) return 0;
    if (slash - path >= PATH_MAX) return errno = ENAMETOOLONG, -1;
    memcpy(parent, path, slash - path);
    parent[slash - path] = 0;
    return make_directories(parent);
}

int make_directories(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) return S_ISDIR(status.st_mode) ? 0 : (errno = ENOTDIR, -1);
    if (errno != ENOENT || make_parents(path) < 0) return -1;
    return mkdir(path, 0755) == 0 || errno == EEXIST ? 0 : -1;
}

void set_nonblocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

void close_all_but(int keep) {
    /* gVisor has no close_range. */
    DIR *open_ones = opendir("/proc/self/fd");
    if (!open_ones) die("list descriptors");
    for (struct dirent *entry; (entry = readdir(open_ones));) {
        int fd = atoi(entry->d_name);
        if (fd > 2 && fd != keep && fd != dirfd(open_ones)) close(fd);
    }
    closedir(open_ones);
}

void unblock_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int open_terminal(int *controller, int *device) {
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC, fd = posix_openpt(flags);
    if (fd < 0) return -1;
    const char *path = unlockpt(fd) == 0 ? ptsname(fd) : NULL;
    if (!path || (*device = open(path, flags)) < 0) return close_keeping_errno(fd, -1);
    *controller = fd;
    return 0;
}
