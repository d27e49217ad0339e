#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer.h"
#include "children.h"
#include "loop.h"
#include "sudo.h"
#include "user.h"
#include "util.h"

static struct pollable listener;

void sudo_listen(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SUDO_SOCKET};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(SUDO_SOCKET, 0666) < 0 ||
        listen(fd, 128) < 0)
        die("listen on " SUDO_SOCKET);
    pollable_open(&listener, fd);
}

static _Noreturn void refuse(int code, const char *subject, const char *why) {
    dprintf(2, "sudo: %s: %s\n", subject, why);
    _exit(code);
}

/* Takes the caller's descriptors and working directory, and gives its pid. */
static pid_t meet(int caller, uint8_t size[static 4]) {
    char control[CMSG_SPACE(SUDO_DESCRIPTORS * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))]
        __attribute__((aligned(8)));
    struct iovec part = {size, 4};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct ucred credentials = {0};
    int fds[SUDO_DESCRIPTORS] = {-1};
    /* Not SO_PEERCRED, for which gVisor gives the asker's own. */
    setsockopt(caller, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    if (recvmsg(caller, &message, MSG_CMSG_CLOEXEC) != 4) _exit(1);
    for (size_t at = 0; at + sizeof(struct cmsghdr) <= message.msg_controllen;) {
        struct cmsghdr *item = (struct cmsghdr *)(control + at);
        if (item->cmsg_type == SCM_CREDENTIALS) memcpy(&credentials, CMSG_DATA(item), sizeof credentials);
        if (item->cmsg_type == SCM_RIGHTS && item->cmsg_len == CMSG_LEN(sizeof fds))
            memcpy(fds, CMSG_DATA(item), sizeof fds);
        at += CMSG_ALIGN(item->cmsg_len);
    }
    if (fds[0] < 0) _exit(1);
    for (int fd = 0; fd < 3; fd++) dup2(fds[fd], fd);
    fchdir(fds[3]);
    for (int i = 0; i < SUDO_DESCRIPTORS; i++) close(fds[i]);
    return credentials.pid;
}

static bool image_allows(void) {
    struct stat sudo, agent;
    return stat(SUDO_PATH, &sudo) == 0 && stat(AGENT_PATH, &agent) == 0 && sudo.st_dev == agent.st_dev &&
           sudo.st_ino == agent.st_ino;
}

static _Noreturn void run(struct cursor *request) {
    bool takes_terminal = take_u8(request), at_home = take_u8(request);
    const char *name = take_text(request);
    char **argv = take_texts(request);
    environ = take_texts(request);
    struct user user;
    if (request->broken || !argv[0]) _exit(1);
    if (!user_find(name, &user)) refuse(1, name, "unknown user or group");
    user.only_group = false; /* sudo -g keeps them. */
    children_set_apart(takes_terminal);
    if (takes_terminal) ioctl(0, TIOCSCTTY, 0);
    if (user_become(&user) < 0) refuse(1, name, strerror(errno));
    if (at_home) chdir(user.home);
    user_fill_environment(&user);
    unblock_signals();
    execvp(argv[0], argv);
    refuse(1, argv[0], errno == ENOENT ? "command not found" : strerror(errno));
}

static int supervise(int caller, pid_t child) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    struct pollfd waits[] = {{.fd = caller, .events = POLLIN}, {.fd = signalfd(-1, &set, 0), .events = POLLIN}};
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        struct signalfd_siginfo ended;
        uint8_t signal;
        if (poll(waits, COUNT(waits), -1) <= 0) continue;
        if (waits[1].revents) read(waits[1].fd, &ended, sizeof ended);
        if (!waits[0].revents) continue;
        if (read(caller, &signal, 1) != 1) {
            signal = SIGHUP;
            waits[0].fd = -1;
        }
        if (kill(-child, signal) < 0) kill(child, signal);
    }
    return status;
}

static _Noreturn void answer(int caller) {
    uint8_t number[4];
    pid_t pid = meet(caller, number);
    uint32_t tree = pid ? platform->tree_of(pid) : 0;
    if (!image_allows()) refuse(1, SUDO_PATH, "this image does not link it to the agent, so it allows no sudo");
    if (!tree || platform->tree_join(tree) < 0) refuse(1, "the caller", "it is not part of a command");

    struct cursor request = {.left = least(load_u32(number), MAX_REQUEST)};
    request.at = allocate(request.left);
    if (read_all(caller, request.at, request.left) < 0) _exit(1);
    pid_t child = fork();
    if (child < 0) refuse(1, "fork", strerror(errno));
    if (child == 0) run(&request);
    for (int fd = 0; fd < 3; fd++) close(fd);
    store_u32(number, supervise(caller, child));
    write_all(caller, number, sizeof number);
    _exit(0);
}

void sudo_serve(void) {
    int caller = pollable_accept(&listener, 0);
    if (caller < 0) return;
    if (children_fork() == 0) {
        close_all_but(caller);
        answer(caller);
    }
    close(caller);
}
