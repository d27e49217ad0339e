/* From a request to a running program. */
#pragma once

#include "command.h"
#include "user.h"

struct launch {
    bool has_stdin, has_terminal;
    uint32_t columns, rows;
    const struct user *user;
    const char *workdir;
    char **argv, **env;
};

/* Forks, and fills in the command's pid and descriptors. Gives 0, or -1 with errno. */
int spawn(struct command *command, const struct launch *launch);
