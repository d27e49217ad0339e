/* Makes a guest see only its share of the host's CPUs, by which programs size their pools. It pins nothing: the host's
 * quota is the limit. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform_gvisor.h"
#include "util.h"

#define SHOWN RUN_DIR "/cpus"
#define SYSTEM "/sys/devices/system/cpu"

static FILE *begin(const char *path) {
    FILE *file = make_parents(path) ? NULL : fopen(path, "we");
    if (!file) die("write %s", path);
    return file;
}

static void cover(const char *path, const char *with) {
    if (mount(with, path, NULL, MS_BIND, NULL)) die("cover %s", path);
}

/* Copies a file of /proc without the other CPUs. Each has a line that fits the format, or a paragraph that starts so. */
static void shorten(const char *path, const char *copy, const char *format, bool paragraphs, int count) {
    FILE *from = fopen(path, "re"), *to = begin(copy);
    if (!from) die("read %s", path);
    char line[4096];
    for (int cpu = 0; fgets(line, sizeof line, from);) {
        if (sscanf(line, format, &cpu) != 1 && !paragraphs) cpu = 0;
        if (cpu < count) fputs(line, to);
    }
    fclose(from);
    fclose(to);
    cover(path, copy);
}

static void write_range(const char *path, int count) {
    FILE *file = begin(path);
    fprintf(file, count > 1 ? "0-%d\n" : "%d\n", count - 1);
    fclose(file);
}

void gvisor_show_cpus(int count) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus)) die("count the CPUs");
    int all = CPU_COUNT(&cpus);
    if (count >= all) return;
    CPU_ZERO(&cpus);
    for (int i = 0; i < count; i++) {
        char path[64];
        snprintf(path, sizeof path, SHOWN "/system/cpu%d", i);
        if (make_directories(path)) die("make %s", path);
        CPU_SET(i, &cpus);
    }
    if (sched_setaffinity(0, sizeof cpus, &cpus)) die("set the number of CPUs");
    write_range(SHOWN "/system/online", count);
    write_range(SHOWN "/system/present", count);
    /* Allocators size their tables by this, and a program that widens its mask can find itself on any CPU. */
    write_range(SHOWN "/system/possible", all);
    cover(SYSTEM, SHOWN "/system");
    shorten("/proc/cpuinfo", SHOWN "/cpuinfo", "processor : %d", true, count);
    shorten("/proc/stat", SHOWN "/stat", "cpu%d", false, count);
}
