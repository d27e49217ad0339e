/* Whether the files differ from those of a capture. The host names each capture beforehand, and the name is captured
 * too, so the answer holds in a restored guest, after a failed capture, and for another daemon. */
#pragma once

#include "stream.h"

void changes_mark(struct stream *stream, struct cursor *request);
void changes_report(struct stream *stream, struct cursor *request);

/* What a session's start writes before anything has run does not count, since every fresh boot writes it. */
void changes_before_setup(void);
void changes_after_setup(void);
