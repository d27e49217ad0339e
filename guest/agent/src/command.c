#include "command.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "memory.h"
#include "platform.h"
#include "spawn.h"
#include "util.h"

enum {
    MOST_COMMANDS = 1024,
    LONGEST_DESCRIPTION = 16 << 10,
    /* How long a command lasts past its first process, while a child keeps its output open. */
    GRACE_MS = 2000,
    /* The most that its pipes can have held at that moment. */
    PIPES_HOLD = 2 << 20,
    /* Of the commands that are over, this many are kept with this much output. Those whose end somebody has read are
     * counted apart, so that they never push out the result of a background job. */
    MOST_REMEMBERED = 64,
    MOST_REMEMBERED_OUTPUT = 4 << 20,
};

/* Newest first. */
static struct command *commands;
static size_t count;
static bool untidy;

/* How the last commands that were forgotten had ended. Many may end before the host next asks. */
static struct outcome {
    pid_t pid;
    struct timespec at;
    bool ended;
    uint8_t code, reason;
} forgotten[MOST_COMMANDS];
static size_t forgotten_count;

static void describe(struct command *command, const char *user, char **argv) {
    struct buffer *text = &command->description;
    put_bytes(text, *user ? user : "root", *user ? strnlen(user, 255) : 4);
    put_u8(text, 0);
    for (char **argument = argv; *argument && text->size < LONGEST_DESCRIPTION; argument++) {
        put_bytes(text, *argument, strnlen(*argument, LONGEST_DESCRIPTION - text->size));
        put_u8(text, 0);
    }
}

static int launch_in_new_tree(struct command *command, const struct launch *launch) {
    static uint32_t last_tree;
    if (count >= MOST_COMMANDS) return errno = EAGAIN, -1;
    command->tree = ++last_tree;
    if (platform->tree_create(command->tree) < 0) return -1;
    if (spawn(command, launch) == 0) return 0;
    int error = errno;
    platform->tree_remove(command->tree);
    return errno = error, -1;
}

struct command *command_start(struct stream *stream, struct cursor *request) {
    struct command *command = allocate(sizeof *command);
    struct user user;
    struct launch launch = {.has_stdin = take_u8(request), .user = &user};
    command->has_terminal = launch.has_terminal = take_u8(request);
    command->detached = take_u8(request);
    command->waits_for_output = take_u8(request) && !launch.has_terminal;
    launch.columns = take_u32(request);
    launch.rows = take_u32(request);
    const char *user_name = take_text(request);
    launch.workdir = take_text(request);
    launch.argv = take_texts(request);
    launch.env = take_texts(request);
    command->unlisted = take_u8(request);

    if (request->broken || !launch.argv[0]) {
        stream_fail(stream, ABOUT_AGENT, EINVAL, "start a command");
    } else if (!user_find(user_name, &user)) {
        stream_fail(stream, ABOUT_USER, 0, user_name);
    } else if (launch_in_new_tree(command, &launch) < 0) {
        stream_fail(stream, ABOUT_AGENT, errno, "start a command");
    } else {
        describe(command, user_name, launch.argv);
        clock_gettime(CLOCK_REALTIME, &command->started_at);
        command->next = commands;
        commands = command;
        count++;
    }
    free(launch.argv);
    free(launch.env);
    if (command->pid > 0) return command;
    free(command);
    return NULL;
}

static bool has_started(const struct command *command) { return !command->report.open && !command->refusal.size; }

struct command *command_find(struct stream *stream, pid_t pid) {
    for (struct command *command = commands; command; command = command->next)
        if (command->pid == pid && has_started(command)) return command;
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    stream_fail(stream, ABOUT_PROCESS, 0, number);
    return NULL;
}

static struct outcome outcome_of(const struct command *command, struct timespec at) {
    /* The host ends a sandbox whose command outlives its deadline, so a slow reader must not delay this. */
    bool ended = command->ended || (command->killed && command->reaped);
    return (struct outcome){command->pid, at, ended, command->code, command->reason};
}

static void list_one(struct buffer *out, struct outcome outcome, const struct buffer *description) {
    size_t record = record_begin(out, TAG_ENTRY);
    put_u32(out, outcome.pid);
    put_u64(out, outcome.at.tv_sec);
    put_u32(out, outcome.at.tv_nsec);
    put_u8(out, outcome.ended);
    put_u8(out, outcome.code);
    put_u8(out, outcome.reason);
    if (description) put_bytes(out, buffer_bytes(description), description->size);
    record_end(out, record);
}

static void list_oldest_first(struct buffer *out, const struct command *command, bool brief) {
    if (!command) return;
    list_oldest_first(out, command->next, brief);
    if (!has_started(command) || command->unlisted) return;
    if (brief) list_one(out, outcome_of(command, command->ended_at), NULL);
    else list_one(out, outcome_of(command, command->started_at), &command->description);
}

void commands_list(struct stream *stream, struct cursor *request) {
    bool brief = take_u8(request);
    for (size_t i = forgotten_count - least(forgotten_count, MOST_COMMANDS); brief && i < forgotten_count; i++)
        list_one(&stream->out, forgotten[i % MOST_COMMANDS], NULL);
    list_oldest_first(&stream->out, commands, brief);
    put_empty_record(&stream->out, TAG_OK);
}

void command_signal(struct stream *stream, struct cursor *request) {
    struct command *command = command_find(stream, take_u32(request));
    int signal = take_u8(request);
    if (!command) return;
    if (command->tree) platform->tree_signal(command->tree, signal);
    if (signal == SIGKILL) command->killed = true, command->waits_for_output = false;
    put_empty_record(&stream->out, TAG_OK);
}

void command_resize(struct stream *stream, struct cursor *request) {
    struct command *command = command_find(stream, take_u32(request));
    struct winsize size = {.ws_col = take_u32(request)};
    size.ws_row = take_u32(request);
    if (!command) return;
    if (command->has_terminal && command->out[0].open && command->tree) {
        ioctl(command->out[0].fd, TIOCSWINSZ, &size);
        platform->tree_signal(command->tree, SIGWINCH); /* gVisor's terminals do not send SIGWINCH. */
    }
    put_empty_record(&stream->out, TAG_OK);
}

void commands_reaped(pid_t pid, int status) {
    untidy = true;
    for (struct command *command = commands; command; command = command->next) {
        if (command->pid != pid || command->reaped) continue;
        command->reaped = true;
        command->code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        command->reason = WIFSIGNALED(status) ? REASON_SIGNALLED : REASON_EXITED;
        command->reaped_at = now_ms();
        clock_gettime(CLOCK_REALTIME, &command->ended_at);
        command->reaped_position = command->output.end;
        for (int i = 0; i < 2; i++) command->out[i].readable = command->out[i].open;
    }
}

struct command *command_of_tree(uint32_t tree) {
    for (struct command *command = commands; command && tree; command = command->next)
        if (command->tree == tree) return command;
    return NULL;
}

/* How much output can be added before it would overwrite what a reader waits for. */
static size_t room_for_output(const struct command *command) {
    size_t size = WINDOW;
    for (const struct bookmark *mark = command->bookmarks; mark; mark = mark->next)
        if (mark->holds && (!mark->takeover || mark->takeover == command->takeovers))
            size = least(size, OUTPUT_KEPT - least(command->output.end - mark->position, OUTPUT_KEPT));
    return size;
}

/* Like output_reserve, but first notes the modes that a terminal set in what may now be overwritten. */
static uint8_t *reserve(struct command *command, size_t *size) {
    struct output *output = &command->output;
    uint8_t *room = output_reserve(output, size);
    if (!command->has_terminal || command->ended || output->end + *size <= OUTPUT_KEPT) return room;
    if (!command->modes) command->modes = allocate(sizeof *command->modes);
    for (uint64_t upto = output->end + *size - OUTPUT_KEPT; command->modes->position < upto;) {
        size_t piece = upto - command->modes->position;
        bool is_stderr;
        const uint8_t *bytes = output_at(output, command->modes->position, &piece, &is_stderr);
        modes_read(command->modes, bytes, piece);
    }
    return room;
}

void command_tell(struct command *command, const char *text) {
    char line[256];
    size_t length = snprintf(line, sizeof line, "glovebox: %.240s%s", text, command->has_terminal ? "\r\n" : "\n");
    if (length > room_for_output(command)) return;
    for (size_t done = 0, size; (size = length - done); done += size) {
        uint8_t *room = reserve(command, &size);
        memcpy(room, line + done, size);
        output_commit(&command->output, size, !command->has_terminal);
    }
    loop_again();
}

static void read_report(struct command *command) {
    uint8_t bytes[4096];
    ssize_t size = pollable_read(&command->report, bytes, sizeof bytes);
    if (size > 0) put_bytes(&command->refusal, bytes, size);
    else if (size != WOULD_BLOCK) pollable_close(&command->report);
}

static void collect(struct command *command, bool is_stderr) {
    struct pollable *pipe = &command->out[is_stderr];
    size_t size = room_for_output(command);
    if (!pipe->readable || !size) return;
    uint8_t *room = reserve(command, &size);
    ssize_t got = pollable_read(pipe, room, size);
    if (got > 0) output_commit(&command->output, got, is_stderr);
    else if (got != WOULD_BLOCK) pollable_close(pipe);
}

static bool has_ended(const struct command *command) {
    if (!command->reaped || command->report.open) return false;
    if (!command->out[0].open && !command->out[1].open) return true;
    bool drained = !command->out[0].readable && !command->out[1].readable;
    if (!drained && command->output.end - command->reaped_position < PIPES_HOLD) return false;
    return command->has_terminal || (!command->waits_for_output && loop_due(command->reaped_at + GRACE_MS));
}

static void end(struct command *command) {
    memory_count_kills(command);
    if (command->ran_out_of_memory) command->reason = REASON_OUT_OF_MEMORY;
    command->ended = untidy = true;
    clock_gettime(CLOCK_REALTIME, &command->ended_at);
    command->end_position = command->output.end;
    pollable_close(&command->in);
}

void commands_serve(void) {
    static bool stderr_first;
    bool kills = platform->has_new_memory_kills && platform->has_new_memory_kills();
    for (struct command *command = commands; command; command = command->next) {
        if (kills) memory_count_kills(command);
        if (command->report.open) read_report(command);
        /* A full ring takes from each in turn, so that neither starves. */
        bool swap = command->output.end > OUTPUT_KEPT / 2 && (stderr_first = !stderr_first);
        collect(command, swap);
        collect(command, !swap);
        if (!command->ended && has_ended(command)) end(command);
    }
}

static void forget(struct command **place) {
    struct command *command = *place;
    *place = command->next;
    count--;
    if (has_started(command) && !command->unlisted)
        forgotten[forgotten_count++ % MOST_COMMANDS] = outcome_of(command, command->ended_at);
    output_forget(&command->output);
    buffer_free(&command->description);
    buffer_free(&command->refusal);
    free(command->modes);
    free(command);
}

void commands_tidy(void) {
    if (!untidy) return;
    untidy = false;
    size_t remembered[2] = {0}, output[2] = {0};
    for (struct command **place = &commands, *command; (command = *place);) {
        if (command->ended && command->tree && platform->tree_remove(command->tree)) command->tree = 0;
        if (!command->tree && !command->bookmarks) {
            for (int i = 0; i < 2; i++) {
                if (command->out[i].open) collect(command, i);
                pollable_close(&command->out[i]);
            }
            output[command->delivered] += command->output.end - command->output.start;
            if (output[command->delivered] > MOST_REMEMBERED_OUTPUT || command->output.start == command->output.end)
                output_forget(&command->output);
            if (command->refusal.size || command->unlisted || ++remembered[command->delivered] > MOST_REMEMBERED) {
                forget(place);
                continue;
            }
        }
        place = &command->next;
    }
}
