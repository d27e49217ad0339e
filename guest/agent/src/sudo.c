/* sudo's command line. No password is ever asked for, and the caller's environment is kept, since it holds the
 * sandbox's trust settings and placeholders. */
#include "sudo.h"

#include <ctype.h>
#include <getopt.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer.h"
#include "user.h"
#include "util.h"

static const char usage[] = "usage: sudo [-bEHikKlnSsv] [-u USER] [-g GROUP] [-D DIR] [NAME=VALUE]... [COMMAND]...\n";

static const struct option long_options[] = {
    {"user", 1, 0, 'u'},     {"group", 1, 0, 'g'},           {"chdir", 1, 0, 'D'},
    {"prompt", 1, 0, 'p'},   {"preserve-env", 2, 0, 'E'},    {"set-home", 0, 0, 'H'},
    {"login", 0, 0, 'i'},    {"shell", 0, 0, 's'},           {"background", 0, 0, 'b'},
    {"stdin", 0, 0, 'S'},    {"non-interactive", 0, 0, 'n'}, {"askpass", 0, 0, 'A'},
    {"validate", 0, 0, 'v'}, {"reset-timestamp", 0, 0, 'k'}, {"remove-timestamp", 0, 0, 'K'},
    {"list", 0, 0, 'l'},     {"version", 0, 0, 'V'},         {"help", 0, 0, 'h'},
    {0},
};

/* The words with spaces between. For a shell, all but `$` that is special to it is escaped. */
static char *join(char **words, bool for_shell) {
    struct buffer line = {0};
    for (char **word = words; *word; word++) {
        if (word != words) put_u8(&line, ' ');
        if (for_shell && !**word) put_bytes(&line, "''", 2);
        for (const char *c = *word; *c; c++) {
            if (for_shell && *c == '\n') {
                put_bytes(&line, "'\n'", 3);
                continue;
            }
            if (for_shell && isascii(*c) && !isalnum(*c) && !strchr("_-$", *c)) put_u8(&line, '\\');
            put_u8(&line, *c);
        }
    }
    put_u8(&line, 0);
    return (char *)buffer_bytes(&line);
}

static void set_number(const char *name, unsigned value) {
    char text[16];
    snprintf(text, sizeof text, "%u", value);
    setenv(name, text, 1);
}

static void set_environment(bool keeps_home) {
    const struct passwd *caller = getpwuid(getuid());
    if (caller) setenv("SUDO_USER", caller->pw_name, 1);
    set_number("SUDO_UID", getuid());
    set_number("SUDO_GID", getgid());
    if (!keeps_home) unsetenv("HOME");
    unsetenv("USER");
    unsetenv("LOGNAME");
    char *path = getenv("PATH");
    if (path && !strstr(path, "/usr/sbin") && asprintf(&path, "%s:/usr/local/sbin:/usr/sbin:/sbin", path) > 0)
        setenv("PATH", path, 1);
}

static int exit_as(int status) {
    if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(status), SIG_DFL);
    unblock_signals();
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

int sudo_main(int argc, char **argv) {
    const char *name = "root", *group = "";
    bool has[128] = {0};
    for (int option; (option = getopt_long(argc, argv, "+u:g:D:p:EHisbSnAvkKlVh", long_options, NULL)) != -1;) {
        has[option] = option != 'E' || !optarg;
        if (option == 'u') name = optarg + (*optarg == '#');
        if (option == 'g') group = optarg + (*optarg == '#');
        if (option == 'D' && chdir(optarg) < 0) return fprintf(stderr, "sudo: %s\n", failure("%s", optarg)), 1;
        if (option == '?') return fputs(usage, stderr), 1;
        optarg = NULL;
    }
    if (has['h']) return fputs(usage, stdout), 0;
    if (has['V']) return puts("Glovebox's stand-in for sudo"), 0;

    set_environment(has['E'] && !has['H'] && !has['i']);
    char **command = argv + optind, *who;
    for (; *command && **command != '/' && **command != '=' && strchr(*command, '='); command++) putenv(*command);
    if (has['l']) return puts(*command ? join(command, false) : "    (ALL : ALL) NOPASSWD: ALL"), 0;
    if (!*command && !has['i'] && !has['s']) return has['v'] || has['k'] || has['K'] ? 0 : (fputs(usage, stderr), 1);

    struct user user;
    int length = has['g'] && !has['u'] ? asprintf(&who, "%u:%s", getuid(), group)
                                       : asprintf(&who, "%s%s%s", name, *group ? ":" : "", group);
    if (length < 0) return 1;
    if (!user_find(who, &user)) return fprintf(stderr, "sudo: unknown user or group %s\n", who), 1;

    char *shell[5] = {user.shell}, **next = shell + 1;
    if (has['i'] || has['s']) {
        if (has['i']) *next++ = "-l";
        else if (getenv("SHELL")) shell[0] = getenv("SHELL");
        if (*command) {
            *next++ = "-c";
            *next = join(command, true);
        }
        command = shell;
    }
    setenv("SUDO_COMMAND", strndup(join(command, false), 4096), 1);
    if (has['b']) {
        pid_t child = fork();
        if (child) return child < 0;
        setpgid(0, 0);
    }
    return exit_as(sudo_call(has['i'], who, command));
}
