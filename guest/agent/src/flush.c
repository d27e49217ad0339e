#include "flush.h"

#include <signal.h>
#include <unistd.h>

#include "children.h"
#include "loop.h"
#include "platform.h"
#include "util.h"

enum { DELAY_MS = 2000 };

/* When the next flush begins, or 0. */
static int64_t due;

void flush_note(enum tag request) {
    if (!platform->sync || request == ASK_PING || request == ASK_PROCESSES) return;
    /* A flush that fell due while the engine stood still would slow a new session's first requests. */
    if (!due || request == ASK_PREPARE) due = now_ms() + DELAY_MS;
}

void flush_serve(void) {
    static pid_t flusher;
    if (flusher > 0 && kill(flusher, 0) == 0) return;
    flusher = 0;
    if (!due || !loop_due(due)) return;

    bool writers_remain = children_exist();
    /* In a child, so that no request waits for the disk. */
    flusher = children_fork();
    if (flusher == 0) {
        close_all_but(STDERR_FILENO);
        sync();
        _exit(0);
    }
    due = writers_remain || flusher < 0 ? now_ms() + DELAY_MS : 0;
    loop_again();
}

bool flush_is_pending(void) { return due != 0; }
