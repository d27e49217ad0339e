#include "restored.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A process ignores SIGURG unless it asks for it, as guest/hooks makes Python do. It goes to the first thread, because
 * Python runs its handlers only there. */
void restored_announce(void) {
    DIR *processes = opendir("/proc");
    if (!processes) return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        if (pid > 1) syscall(SYS_tgkill, pid, pid, SIGURG);
    }
    closedir(processes);
}
