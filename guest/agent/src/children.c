#include "children.h"

#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "drafts.h"
#include "loop.h"
#include "platform.h"
#include "util.h"

static struct pollable signals;
static bool exist, held, more;

void children_init(void) {
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0) die("open a signal descriptor");
    pollable_open(&signals, fd);
}

pid_t children_fork(void) {
    if (platform->before_child) platform->before_child();
    pid_t pid = fork();
    exist |= pid > 0;
    return pid;
}

pid_t children_spawn(int (*run)(void *), void *argument) {
    static char stack[64 << 10] __attribute__((aligned(16)));
    if (platform->before_child) platform->before_child();
    pid_t pid = clone(run, stack + sizeof stack, SIGCHLD | (platform->lends_memory ? CLONE_VM | CLONE_VFORK : 0), argument);
    exist |= pid > 0;
    return pid;
}

void children_set_apart(bool for_terminal) {
    if (platform->shares_session && !for_terminal) setpgid(0, 0);
    else setsid();
}

void children_hold(bool hold) {
    more |= held;
    held = hold;
    loop_again();
}

void children_reap(void) {
    if (held) return;
    struct signalfd_siginfo signal;
    if (pollable_read(&signals, &signal, sizeof signal) <= 0 && !more) return;
    /* A few at a time, so that a fork bomb cannot hold the agent here. */
    more = true;
    for (int i = 0, status; i < 64 && more; i++) {
        pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
        if (pid > 0 && !WIFSTOPPED(status)) commands_reaped(pid, status);
        else if (pid > 0 && platform->release) platform->release(pid, status);
        exist = pid >= 0;
        if (pid > 0 && WIFSIGNALED(status)) drafts_orphaned(pid);
        more = pid > 0;
    }
    loop_again();
}

bool children_exist(void) { return exist; }
