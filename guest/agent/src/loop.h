/* Waiting. Events only set flags: each pass of the event loop goes through all of its work and does what the flags
 * allow. So an agent with nothing to do sleeps with no timer, and a stream that has no credit needs no change to epoll. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MOST_OPEN_FILES = 65536 };

/* It must stay at its address while it is open. */
struct pollable {
    int fd;
    bool open, readable, writable;
};

void loop_init(void);
/* Sleeps until an event or the earliest time that was asked for since the last call. */
void loop_wait(void);
/* Asks for another pass at once. */
void loop_again(void);
/* Whether that time has come. If not, a pass is scheduled for that time. */
bool loop_due(int64_t at_ms);

/* Takes over a non-blocking descriptor. */
void pollable_open(struct pollable *pollable, int fd);
void pollable_close(struct pollable *pollable);

/* As read and write, but with no system call while the flag is down: then, and when it would block, they give
 * WOULD_BLOCK. Any other result asks for another pass. */
enum { WOULD_BLOCK = -2 };
ssize_t pollable_read(struct pollable *pollable, void *bytes, size_t size);
ssize_t pollable_write(struct pollable *pollable, const void *bytes, size_t size);
/* The next connection, or -1. */
int pollable_accept(struct pollable *listener, int flags);
