#include "loop.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util.h"

static int epoll;
static int timeout_ms;
/* By descriptor. After a restore, gVisor can report one that was closed before, so events name the use of its number. */
static struct {
    struct pollable *pollable;
    uint32_t use;
} watched[MOST_OPEN_FILES];

void loop_init(void) {
    epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0) die("create epoll");
}

void loop_wait(void) {
    struct epoll_event events[64];
    int count = epoll_wait(epoll, events, COUNT(events), timeout_ms);
    timeout_ms = -1;
    for (int i = 0; i < count; i++) {
        uint32_t fd = events[i].data.u64, use = events[i].data.u64 >> 32;
        if (watched[fd].use != use) continue;
        struct pollable *pollable = watched[fd].pollable;
        if (events[i].events & ~EPOLLOUT) pollable->readable = true;
        if (events[i].events & ~EPOLLIN) pollable->writable = true;
    }
}

void loop_again(void) { timeout_ms = 0; }

bool loop_due(int64_t at_ms) {
    int64_t left = at_ms - now_ms();
    if (left > 0 && (timeout_ms < 0 || left < timeout_ms)) timeout_ms = left;
    return left <= 0;
}

void pollable_open(struct pollable *pollable, int fd) {
    *pollable = (struct pollable){.fd = fd, .open = true};
    if (fd < 0 || fd >= MOST_OPEN_FILES) die("watch descriptor %d", fd);
    watched[fd].pollable = pollable;
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.u64 = (uint64_t)watched[fd].use << 32 | fd}};
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) < 0 && errno != EEXIST) die("watch descriptor %d", fd);
}

void pollable_close(struct pollable *pollable) {
    if (!pollable->open) return;
    /* A child that has not called exec yet would keep the registration alive. */
    epoll_ctl(epoll, EPOLL_CTL_DEL, pollable->fd, NULL);
    close(pollable->fd);
    watched[pollable->fd].use++;
    *pollable = (struct pollable){0};
}

static ssize_t note(ssize_t result, bool *ready) {
    if (result < 0 && errno == EAGAIN) {
        *ready = false;
        return WOULD_BLOCK;
    }
    loop_again();
    return result < 0 && errno == EINTR ? WOULD_BLOCK : result;
}

ssize_t pollable_read(struct pollable *pollable, void *bytes, size_t size) {
    return pollable->readable ? note(read(pollable->fd, bytes, size), &pollable->readable) : WOULD_BLOCK;
}

ssize_t pollable_write(struct pollable *pollable, const void *bytes, size_t size) {
    return pollable->writable ? note(write(pollable->fd, bytes, size), &pollable->writable) : WOULD_BLOCK;
}

int pollable_accept(struct pollable *listener, int flags) {
    if (!listener->readable) return -1;
    int fd = accept4(listener->fd, NULL, NULL, flags | SOCK_CLOEXEC);
    if (fd >= 0 || errno == ECONNABORTED) loop_again();
    else listener->readable = false;
    return fd;
}
