#include "processes.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

size_t processes_list(const char *folder, pid_t *numbers) {
    DIR *listing = opendir(folder);
    if (!listing) return 0;
    size_t count = 0;
    for (struct dirent *entry; count < MOST_PROCESSES && (entry = readdir(listing));)
        if ((numbers[count] = atoi(entry->d_name)) > 1) count++;
    closedir(listing);
    return count;
}

bool process_read(pid_t pid, struct process *process) {
    char path[32], text[512];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (read_text(path, text, sizeof text)) return false;
    const char *name = strchr(text, '('), *rest = strrchr(text, ')');
    *process = (struct process){.pid = pid};
    if (!name || !rest ||
        sscanf(rest, ") %c %d %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d %*s %*s %*s %" SCNu64,
               &process->state, &process->parent, &process->group, &process->threads, &process->memory) != 5)
        return false;
    memcpy(process->name, name + 1, least(rest - name - 1, sizeof process->name - 1));
    process->memory *= 4096;
    return true;
}

uint64_t process_mapped_files(pid_t pid) {
    char line[512], name[8];
    snprintf(line, sizeof line, "/proc/%d/smaps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps) return 0;
    uint64_t total = 0, size;
    for (bool on_disk = false; fgets(line, sizeof line, maps);) {
        *name = 0;
        if (sscanf(line, "%*x-%*x %*s %*x %*s %" SCNu64 " %7s", &size, name) >= 1)
            on_disk = *name == '/' && strncmp(name, "/dev/", 5) && strncmp(name, "/run/", 5) && strcmp(name, "/memfd:") &&
                      strncmp(name, "/SYSV", 5);
        else if (on_disk && sscanf(line, "Rss: %" SCNu64, &size) == 1) total += size;
        else if (on_disk && sscanf(line, "Anonymous: %" SCNu64, &size) == 1) total -= least(size, total);
    }
    fclose(maps);
    return total << 10;
}
