/* The caller's side of sudo: it stands in for the command, and passes on signals and the terminal. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#include "buffer.h"
#include "sudo.h"
#include "util.h"

/* The command is in another session, so it cannot share our terminal's job control. It gets a terminal of its own. */
static int terminal = -1;
static struct termios modes;

static void copy_size(void) {
    struct winsize size;
    if (terminal >= 0 && ioctl(0, TIOCGWINSZ, &size) == 0) ioctl(terminal, TIOCSWINSZ, &size);
}

static void restore_modes(void) { tcsetattr(0, TCSADRAIN, &modes); }

static void lend_terminal(int fds[static 3]) {
    int theirs;
    if (!isatty(1) || tcgetattr(0, &modes) < 0 || tcgetpgrp(0) != getpgrp() || open_terminal(&terminal, &theirs) < 0)
        return;
    tcsetattr(theirs, TCSANOW, &modes);
    copy_size();
    set_nonblocking(terminal);
    for (int fd = 0; fd < 3; fd++)
        if (isatty(fd)) fds[fd] = theirs;
    struct termios raw = modes;
    cfmakeraw(&raw);
    atexit(restore_modes);
    tcsetattr(0, TCSADRAIN, &raw);
}

static void put_texts(struct buffer *buffer, char **texts) {
    size_t count = 0;
    while (texts[count]) count++;
    put_u32(buffer, count);
    for (size_t i = 0; i < count; i++) put_text(buffer, texts[i]);
}

static int introduce(int agent, const int fds[static SUDO_DESCRIPTORS], uint32_t request_size) {
    enum { RIGHTS = SUDO_DESCRIPTORS * sizeof(int) };
    struct ucred credentials = {getpid(), getuid(), getgid()};
    char control[CMSG_SPACE(RIGHTS) + CMSG_SPACE(sizeof credentials)] __attribute__((aligned(8))) = {0};
    struct cmsghdr *rights = (struct cmsghdr *)control, *identity = (struct cmsghdr *)(control + CMSG_SPACE(RIGHTS));
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(RIGHTS), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    *identity = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof credentials), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_CREDENTIALS};
    memcpy(CMSG_DATA(rights), fds, RIGHTS);
    memcpy(CMSG_DATA(identity), &credentials, sizeof credentials);
    uint8_t size[4];
    store_u32(size, request_size);
    struct iovec part = {size, sizeof size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    return sendmsg(agent, &message, MSG_NOSIGNAL);
}

static ssize_t show_output(void) {
    char bytes[4096];
    ssize_t count = read(terminal, bytes, sizeof bytes);
    if (count > 0) write_all(1, bytes, count);
    return count;
}

static void wait_for_answer(int agent, int signals) {
    char keys[1024];
    ssize_t typed = 0, taken = 0;
    bool typing = terminal >= 0;
    for (;;) {
        bool behind = taken < typed;
        struct pollfd waits[] = {{.fd = agent, .events = POLLIN},
                                 {.fd = signals, .events = POLLIN},
                                 {.fd = terminal, .events = POLLIN | (behind ? POLLOUT : 0)},
                                 {.fd = typing && !behind ? 0 : -1, .events = POLLIN}};
        struct signalfd_siginfo signal;
        if (poll(waits, COUNT(waits), -1) <= 0) continue;
        if (waits[0].revents) return;
        if (waits[1].revents && read(signals, &signal, sizeof signal) > 0) {
            if (signal.ssi_signo == SIGWINCH) copy_size();
            send(agent, &(uint8_t){signal.ssi_signo}, 1, MSG_NOSIGNAL);
        }
        if (waits[2].revents & POLLIN) show_output();
        if (waits[2].revents & POLLOUT) {
            ssize_t count = write(terminal, keys + taken, typed - taken);
            if (count > 0) taken += count;
        }
        if (waits[3].revents) {
            taken = 0;
            typing = (typed = read(0, keys, sizeof keys)) > 0;
        }
    }
}

static int catch_signals(void) {
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(passed); i++) {
        struct sigaction action;
        sigaction(passed[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&set, passed[i]); /* As under nohup. */
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, 0);
}

int sudo_call(bool at_home, const char *user, char **argv) {
    /* Any of the three that is closed gets a stand-in. */
    for (int fd; (fd = open("/dev/null", O_RDWR)) >= 0;)
        if (fd > 2 && close(fd) == 0) break;
    int signals = catch_signals(), fds[SUDO_DESCRIPTORS] = {0, 1, 2, open(".", O_PATH)};
    if (fds[3] < 0) fds[3] = open("/proc/self/cwd", O_PATH);
    if (fds[3] < 0) fds[3] = open("/", O_PATH);
    lend_terminal(fds);

    struct buffer request = {0};
    put_u8(&request, terminal >= 0);
    put_u8(&request, at_home);
    put_text(&request, user);
    put_texts(&request, argv);
    put_texts(&request, environ);

    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SUDO_SOCKET};
    int agent = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(agent, (struct sockaddr *)&address, sizeof address) < 0 || introduce(agent, fds, request.size) < 0) {
        fprintf(stderr, "sudo: %s\n", failure("reach the sandbox's agent"));
        exit(1);
    }
    signal(SIGPIPE, SIG_IGN);
    write_all(agent, buffer_bytes(&request), request.size); /* If the agent refuses, it says why itself. */
    wait_for_answer(agent, signals);
    for (int i = 0; terminal >= 0 && i < 256 && show_output() > 0; i++) continue;
    uint8_t status[4];
    if (read_all(agent, status, sizeof status) < 0) exit(1);
    if (terminal >= 0) restore_modes();
    return load_u32(status);
}
