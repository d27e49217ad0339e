/* sudo with no setuid, which gVisor does not have. This program, run under that name, passes its descriptors to the
 * agent, and the agent runs the command in the caller's process tree.
 *
 * The request is a u32 size, sent with the caller's credentials and descriptors, and then the fields: whether stdin is
 * a terminal to take, whether to go home first, the user, the arguments and the environment. Each later byte from the
 * caller is a signal to pass on. The answer is the wait status, as a u32. */
#pragma once

#include "platform.h"

#define SUDO_SOCKET RUN_DIR "/sudo"
/* An image allows sudo by linking this to the agent. */
#define SUDO_PATH "/usr/bin/sudo"

/* Stdin, stdout, stderr and the working directory. */
enum { SUDO_DESCRIPTORS = 4 };

void sudo_listen(void);
void sudo_serve(void);

int sudo_main(int argc, char **argv);
/* Runs a request's fields through the agent, and gives the wait status. */
int sudo_call(bool at_home, const char *user, char **argv);
