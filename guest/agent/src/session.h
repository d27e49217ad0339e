/* Requests about the guest as a whole. */
#pragma once

#include "stream.h"

void session_prepare(struct stream *stream, struct cursor *request);
void session_ping(struct stream *stream);
void session_freeze(struct stream *stream);
/* Freezes the workloads, and sends the changed files. The host asks for the thaw. */
void session_export(struct stream *stream, struct cursor *request);
void session_thaw(struct stream *stream, struct cursor *request);
