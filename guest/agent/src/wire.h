/* The protocol's numbers, which the host's WireFormat.java has too. docs/internals/channel.md explains them. */
#pragma once

enum {
    VERSION = 1,
    FRAME_HEADER = 9,
    MAX_PAYLOAD = 64 << 10,
    TRAILER = 0xa5,
    NONCE_SIZE = 16,
    ACK_EVERY = 128 << 10,
    WINDOW = 256 << 10,
    OUTBOUND_WINDOW = 128 << 10,
    RECORD_HEADER = 5,
    MAX_REQUEST = 8 << 20,
};

enum frame { FRAME_HELLO = 1, FRAME_ACK, FRAME_OPEN, FRAME_DATA, FRAME_END, FRAME_CREDIT, FRAME_CLOSE };

enum tag {
    ASK_PREPARE = 1,
    ASK_PING,
    ASK_FREEZE,
    ASK_THAW,
    ASK_START,
    ASK_ATTACH,
    ASK_PROCESSES,
    ASK_SIGNAL,
    ASK_RESIZE,
    ASK_CONNECT,

    ASK_MARK = 20,
    ASK_CHANGES,

    ASK_STAT = 32,
    ASK_LIST,
    ASK_READ,
    ASK_WRITE,
    ASK_MAKE_DIRECTORY,
    ASK_MOVE,
    ASK_REMOVE,
    ASK_ARCHIVE,
    ASK_EXTRACT,
    ASK_WATCH,
    ASK_PROVIDE,
    ASK_EXPORT,

    TAG_OK = 64,
    TAG_ERROR,
    TAG_BYTES,
    TAG_STDERR,
    TAG_SKIPPED,
    TAG_EXIT,
    TAG_IDLE,
    TAG_ENTRY,
};

/* What an error is about. */
enum about {
    ABOUT_AGENT,
    ABOUT_FILE,
    ABOUT_USER,
    ABOUT_PROGRAM,
    ABOUT_PROCESS,
    ABOUT_PORT,
    ABOUT_WORKDIR,
    ABOUT_DELETED_FILE,
    ABOUT_TAKEOVER,
};

enum reason { REASON_EXITED, REASON_SIGNALLED, REASON_OUT_OF_MEMORY };

enum replay { REPLAY_ALL, REPLAY_KEPT, REPLAY_NEW, REPLAY_TERMINAL };

enum change { CHANGE_CREATE = 1, CHANGE_WRITE, CHANGE_REMOVE, CHANGE_RENAME, CHANGE_CHMOD };
