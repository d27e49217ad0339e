#include "worker_host.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sanitizer/asan_interface.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../src/children.h"
#include "../src/files.h"
#include "../src/platform.h"
#include "../src/relay.h"
#include "../src/util.h"

struct buffer upload, answer;
static pid_t worker;
static int to_worker;

const struct platform *platform = &(const struct platform){0};

/* A worker exits rather than free anything. It also exits with 1 when the host is gone. */
const char *__asan_default_options(void) { return "detect_leaks=0:exitcode=99"; }
const char *__ubsan_default_options(void) { return "print_stacktrace=1:exitcode=99"; }

/* The kernel refuses this call in a namespace that a user has mapped. */
int setgroups(size_t count, const gid_t *groups) { return (void)count, (void)groups, 0; }

pid_t children_fork(void) { return worker = fork(); }

void relay_start(struct stream *stream, int fd, enum peer peer) {
    (void)stream, (void)peer;
    fcntl(to_worker = fd, F_SETFL, 0);
}

void stream_fail(struct stream *stream, enum about about, int error, const char *subject) {
    (void)stream, (void)about, errno = error;
    die("%s", subject);
}

static void map_to_root(const char *table, unsigned id) {
    char line[32];
    snprintf(line, sizeof line, "0 %u 1", id);
    if (write_text(table, line) < 0) die("write %s", table);
}

void confine(void) {
    /* A report can name functions only if the program's file was read before it went out of reach. */
    char name[64];
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof name);
    signal(SIGPIPE, SIG_IGN);

    /* The mount covers /tmp for this process alone, and ends with it. */
    unsigned uid = geteuid(), gid = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || write_text("/proc/self/setgroups", "deny") < 0)
        die("make a user namespace");
    map_to_root("/proc/self/uid_map", uid);
    map_to_root("/proc/self/gid_map", gid);
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 || mount("tmpfs", "/tmp", "tmpfs", 0, "size=64m") < 0 ||
        chroot("/tmp") < 0 || chdir("/") < 0)
        die("enter a temporary folder");
    if (mkdir("/other", 0755) < 0 || mount("tmpfs", "/other", "tmpfs", 0, "size=4m") < 0 ||
        make_directories(RUN_DIR) < 0 || make_directories("/proc/self/fd") < 0 ||
        close(creat("/proc/self/mounts", 0644)) < 0 ||
        write_text("/proc/self/mounts", "tmpfs / tmpfs rw 0 0\ntmpfs /other tmpfs rw 0 0\n") < 0)
        die("fill the temporary folder");
}

void begin(enum tag tag, const char *user, const char *path, const char *second) {
    struct buffer request = {0};
    put_text(&request, user);
    put_text(&request, "/work");
    put_text(&request, path);
    if (tag == ASK_WRITE) put_u32(&request, second ? 2 : 0);
    if (second) put_text(&request, second);
    if (second && tag == ASK_WRITE) put_text(&request, "value");
    /* In memory of its exact size, so that a read past its end is seen. */
    uint8_t *exact = memcpy(allocate(request.size), buffer_bytes(&request), request.size);
    files_start(NULL, tag, &(struct cursor){.at = exact, .left = request.size});
    free(exact);
    buffer_free(&request);
    buffer_drop(&answer, answer.size);
    /* A worker that refuses the request reads no more. */
    write_all(to_worker, buffer_bytes(&upload), upload.size);
    buffer_drop(&upload, upload.size);
}

bool hear(void) {
    ssize_t count = read(to_worker, buffer_reserve(&answer, WINDOW), WINDOW);
    if (count > 0) answer.size += count;
    return count > 0;
}

int finish(void) {
    int status, error = 0;
    shutdown(to_worker, SHUT_WR);
    while (hear()) {}
    close(to_worker);
    assert(waitpid(worker, &status, 0) == worker && WIFEXITED(status) && WEXITSTATUS(status) <= 1);
    for (struct cursor all = {.at = buffer_bytes(&answer), .left = answer.size}; all.left;) {
        enum tag tag = take_u8(&all);
        size_t size = take_u32(&all);
        struct cursor record = {.at = take_bytes(&all, size), .left = size};
        assert(!all.broken);
        if (tag == TAG_ERROR) error = take_u8(&record) == ABOUT_FILE ? (int)take_u32(&record) : EINVAL;
    }
    return WEXITSTATUS(status) ? EPIPE : error;
}

int ask(enum tag tag, const char *path, const char *second) {
    begin(tag, "root", path, second);
    return finish();
}

void put_content(const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += MAX_PAYLOAD) {
        size_t record = record_begin(&upload, TAG_BYTES);
        put_bytes(&upload, (const char *)bytes + at, least(size - at, MAX_PAYLOAD));
        record_end(&upload, record);
    }
}

void put_entry(unsigned mode, const char *name, const char *target) {
    size_t record = record_begin(&upload, TAG_ENTRY);
    put_u32(&upload, mode);
    put_bytes(&upload, (char[28]){0}, 28); /* The owner, the size and the time. */
    put_text(&upload, name);
    put_text(&upload, target);
    put_text(&upload, "757365722e610062,"); /* user.a=b */
    record_end(&upload, record);
}
