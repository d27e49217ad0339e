#include "loop.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util.h"

static int epoll;
static int timeout_ms;

void loop_init(void) {
    epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0) die("create epoll");
}

void loop_wait(void) {
    struct epoll_event events[64];
    int count = epoll_wait(epoll, events, COUNT(events), timeout_ms);
    timeout_ms = -1;
    for (int i = 0; i < count; i++) {
        struct pollable *pollable = events[i].data.ptr;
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
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = pollable};
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) < 0 && errno != EEXIST) die("watch descriptor %d", fd);
}

void pollable_close(struct pollable *pollable) {
    if (!pollable->open) return;
    /* A child that has not called exec yet would keep the registration alive. */
    epoll_ctl(epoll, EPOLL_CTL_DEL, pollable->fd, NULL);
    close(pollable->fd);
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
