/* The commands that the host has started. They belong to no session, and outlast every reader. */
#pragma once

#include <time.h>

#include "loop.h"
#include "modes.h"
#include "output.h"
#include "stream.h"

/* A reader's place in a command's output. */
struct bookmark {
    struct bookmark *next;
    uint64_t position;
    bool holds; /* The command waits rather than overwrite what follows. */
    uint64_t takeover; /* Which of the command's takeovers it is, or 0. */
};

struct command {
    struct command *next;
    pid_t pid;
    uint32_t tree; /* 0 once it is empty. */
    struct timespec started_at, ended_at;
    struct buffer description; /* The user, and the start of the arguments. */
    bool has_terminal, detached, unlisted;
    bool waits_for_output; /* It lasts while anything keeps its output open. */

    struct pollable report; /* Closed by exec. Before that, the child may write an error record to it. */
    struct buffer refusal;
    struct pollable in, out[2];
    struct output output;
    struct modes *modes; /* Of a terminal, once its output has nearly filled the ring. */
    uint64_t takeovers;  /* How many readers have asked for REPLAY_TERMINAL. Only the last one stays. */
    struct bookmark *bookmarks;

    bool killed, reaped, ran_out_of_memory, told_of_file_limit;
    uint32_t memory_kills; /* As the kernel counts them. */
    int64_t reaped_at;
    uint64_t reaped_position;

    bool ended, delivered;
    uint64_t end_position;
    uint8_t code, reason;
};

/* Both give NULL once they have failed the stream. */
struct command *command_start(struct stream *stream, struct cursor *request);
struct command *command_find(struct stream *stream, pid_t pid);

void commands_list(struct stream *stream, struct cursor *request);
void command_signal(struct stream *stream, struct cursor *request);
void command_resize(struct stream *stream, struct cursor *request);

void commands_reaped(pid_t pid, int status);
/* The command that has this tree, or NULL. */
struct command *command_of_tree(uint32_t tree);
/* Adds a line of the agent's own to what the command writes to stderr, unless a slow reader leaves no room for it. */
void command_tell(struct command *command, const char *text);
/* Collects output, and notices which commands have ended. */
void commands_serve(void);
/* Removes empty trees, and forgets the oldest of the commands that are over. */
void commands_tidy(void);
