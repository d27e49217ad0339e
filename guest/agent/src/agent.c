#include "agent.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "children.h"
#include "command.h"
#include "flush.h"
#include "link.h"
#include "loop.h"
#include "memory.h"
#include "network.h"
#include "platform.h"
#include "sudo.h"
#include "util.h"

void agent_run(void) {
    umask(022);
    platform->boot();
    if (chdir("/") < 0 || make_directories(RUN_DIR) < 0) die("make " RUN_DIR);
    /* Commands inherit it. Where the hard limit is lower and may not be raised, it stays. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_OPEN_FILES, MOST_OPEN_FILES});

    loop_init();
    children_init();
    network_init();
    sudo_listen();
    link_open();
    for (;;) {
        loop_wait();
        link_receive();
        children_reap();
        if (platform->enforce_limits) platform->enforce_limits();
        memory_sweep();
        commands_serve();
        network_serve();
        sudo_serve();
        streams_serve();
        link_flush();
        commands_tidy();
        flush_serve();
    }
}
