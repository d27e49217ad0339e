/* Small helpers for every part of the agent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

static inline size_t least(size_t a, size_t b) { return a < b ? a : b; }
/* Whether a name is "." or "..". */
static inline bool is_dots(const char *name) { return !strcmp(name, ".") || !strcmp(name, ".."); }

/* Logs the message with errno's text, and exits. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE;
/* The message with errno's text, in a buffer that the next call overwrites. */
const char *failure(const char *format, ...) PRINTF_LIKE;

/* Zeroed memory, or death. */
void *allocate(size_t size);
int64_t now_ms(void);

/* These give 0, or -1 with errno. */
int write_all(int fd, const void *bytes, size_t size);
/* End-of-file before the last byte is EPIPE. */
int read_all(int fd, void *bytes, size_t size);
/* Writes to a file that exists, such as a control file of the kernel. */
int write_text(const char *path, const char *text);
/* Reads the start of a file, and ends it with a NUL. */
int read_text(const char *path, char *text, size_t capacity);
int make_parents(const char *path);
/* Makes a directory and its missing parents. One that exists is no error. */
int make_directories(const char *path);

void set_nonblocking(int fd);
/* Closes every descriptor above 2 but this one, for a child that will not call exec. */
void close_all_but(int keep);
/* The agent blocks every signal, and its children must not inherit that. */
void unblock_signals(void);
/* Opens both ends of a new terminal. Gives 0, or -1 with errno. */
int open_terminal(int *controller, int *device);
