/* Picks what this run of the program is. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"
#include "platform.h"
#include "sudo.h"
#include "util.h"

const struct platform *platform;

int main(int argc, char **argv) {
    const char *slash = argc ? strrchr(argv[0], '/') : NULL;
    if (argc && !strcmp(slash ? slash + 1 : argv[0], "sudo")) return sudo_main(argc, argv);
    if (argc == 2 && !strcmp(argv[1], "sync")) {
        sync();
        return 0;
    }

    const struct platform *platforms[] = {&platform_gvisor, &platform_vm};
    for (size_t i = 0; i < COUNT(platforms) && argc > 1; i++)
        if (platforms[i] && !strcmp(platforms[i]->name, argv[1])) platform = platforms[i];
    if (platform && argc > 2 && platform->mode) return platform->mode(argc - 2, argv + 2);
    if (platform && argc == 2 && getpid() == 1) agent_run();
    fputs("This is Glovebox's guest agent. The daemon starts it inside each sandbox.\n", stderr);
    return 2;
}
