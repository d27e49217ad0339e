/* Hands each request to the part that answers it. */
#include <errno.h>

#include "changes.h"
#include "command.h"
#include "files.h"
#include "flush.h"
#include "network.h"
#include "reader.h"
#include "session.h"
#include "stream.h"

void dispatch(struct stream *stream, enum tag tag, struct cursor *request) {
    flush_note(tag);
    switch (tag) {
    case ASK_PREPARE: session_prepare(stream, request); break;
    case ASK_PING: session_ping(stream); break;
    case ASK_FREEZE: session_freeze(stream); break;
    case ASK_THAW: session_thaw(stream, request); break;
    case ASK_EXPORT: session_export(stream, request); break;
    case ASK_START: reader_start(stream, request); break;
    case ASK_ATTACH: reader_attach(stream, request); break;
    case ASK_PROCESSES: commands_list(stream, request); break;
    case ASK_SIGNAL: command_signal(stream, request); break;
    case ASK_RESIZE: command_resize(stream, request); break;
    case ASK_CONNECT: inbound_connect(stream, request); break;
    case ASK_MARK: changes_mark(stream, request); break;
    case ASK_CHANGES: changes_report(stream, request); break;
    case ASK_STAT ... ASK_PROVIDE: files_start(stream, tag, request); break;
    default: stream_fail(stream, ABOUT_AGENT, ENOSYS, "it is too old for this request");
    }
}
