/* A stream on a command: its input comes from the host, and its output and exit go there. */
#pragma once

#include "stream.h"

void reader_start(struct stream *stream, struct cursor *request);
void reader_attach(struct stream *stream, struct cursor *request);
