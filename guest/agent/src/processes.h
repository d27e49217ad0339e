/* What /proc says about the processes of the guest. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { MOST_PROCESSES = 16384 };

struct process {
    pid_t pid, parent, group;
    char name[16], state;
    int threads;
    uint64_t memory; /* A page that processes share counts for each of them. */
};

/* The numbers in a folder of /proc, from 2 up, in an array of MOST_PROCESSES. Gives how many there are. */
size_t processes_list(const char *folder, pid_t *numbers);
/* It takes the id of a thread too. False if that is gone. */
bool process_read(pid_t pid, struct process *process);
/* The part of a process's memory that is the content of files on a disk, which its end would not free. */
uint64_t process_mapped_files(pid_t pid);
