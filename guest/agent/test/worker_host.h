/* Stands in for the host and the agent's loop, around real workers. */
#pragma once

#include "../src/buffer.h"

/* What the host sends after a request, and what the worker answered. */
extern struct buffer upload, answer;

/* Makes an empty temporary folder the root, with a second mount at /other. It ends the program if it cannot. */
void confine(void);

/* Starts a worker, with the second path or attribute if there is one, and sends it `upload`. */
void begin(enum tag tag, const char *user, const char *path, const char *second);
/* Waits for more of the answer. False at its end. */
bool hear(void);
/* Gives the errno of the answer, or 0. It aborts if a sanitizer has ended the worker. */
int finish(void);
int ask(enum tag tag, const char *path, const char *second);

void put_content(const void *bytes, size_t size);
void put_entry(unsigned mode, const char *name, const char *target);
