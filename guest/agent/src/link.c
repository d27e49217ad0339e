#include "link.h"

#include <string.h>

#include "loop.h"
#include "network.h"
#include "platform.h"
#include "stream.h"
#include "util.h"

enum {
    BACKLOG = 1 << 20,
    /* A host that stays away this long loses its session, so that no command waits for it for ever. */
    ABANDON_AFTER_MS = 60 * 1000,
};

static struct pollable reading, separate_writing, *writing;
static struct buffer incoming, greeting;
/* False from a spoilt frame until the next HELLO. */
static bool in_step;
static int64_t abandon_at;

static struct {
    bool open;
    uint64_t id;
    uint64_t received, reported;
    uint64_t acknowledged;
    struct buffer backlog; /* All that follows `acknowledged`. */
    size_t sent;           /* How much of the backlog this transport has taken. */
} session;

void link_open(void) {
    int in, out;
    platform->open_link(&in, &out);
    set_nonblocking(in);
    set_nonblocking(out);
    pollable_open(&reading, in);
    writing = in == out ? &reading : &separate_writing;
    if (in != out) pollable_open(writing, out);
}

static void end_session(void) {
    streams_drop_all();
    network_end_session();
    buffer_free(&session.backlog);
    memset(&session, 0, sizeof session);
}

static bool acknowledge(uint64_t count) {
    uint64_t news = count - session.acknowledged;
    if (news > session.sent) return false;
    buffer_drop(&session.backlog, news);
    session.acknowledged = count;
    session.sent -= news;
    return true;
}

static void greet(struct cursor hello) {
    const uint8_t *nonce = take_bytes(&hello, NONCE_SIZE);
    take_u32(&hello); /* The host's version. It is the host that decides whether it can speak ours. */
    uint64_t id = take_u64(&hello);
    bool resume = take_u8(&hello);
    uint64_t host_has = take_u64(&hello);
    if (hello.broken) return;

    if (!resume) {
        end_session();
        session.open = true;
        session.id = id;
    }
    /* The host may have more than the last transport took, from the one before it. */
    session.sent = session.backlog.size;
    in_step = session.open && session.id == id && acknowledge(host_has);
    session.sent = 0;
    writing->writable = true;

    greeting.size = 0;
    put_bytes(&greeting, nonce, NONCE_SIZE);
    put_u32(&greeting, VERSION);
    put_u8(&greeting, in_step);
    put_u64(&greeting, session.received);
}

static void deliver(enum frame type, uint32_t stream, struct cursor payload) {
    session.received += FRAME_HEADER + payload.left + 1;
    if (type == FRAME_ACK) acknowledge(take_u64(&payload));
    else streams_receive(type, stream, payload);

    if (session.received - session.reported >= ACK_EVERY) {
        session.reported = session.received;
        uint8_t *count = link_reserve();
        store_u32(count, session.received >> 32);
        store_u32(count + 4, session.received);
        link_commit(FRAME_ACK, 0, 8);
    }
}

/* Gives how many bytes it used, or 0 if it needs more. The zeros before a HELLO complete any frame that was cut short,
 * with a wrong trailer, and the rest of them are skipped. */
static size_t parse(uint8_t *bytes, size_t size) {
    size_t zeros = 0;
    while (size - zeros >= 8 && !__builtin_memcmp(bytes + zeros, "\0\0\0\0\0\0\0", 8)) zeros += 8;
    while (zeros < size && !bytes[zeros]) zeros++;
    if (zeros || size < FRAME_HEADER) return zeros;

    size_t length = load_u32(bytes + 5);
    if (length > MAX_PAYLOAD) return in_step = false, 1;
    if (size <= FRAME_HEADER + length) return 0;

    struct cursor payload = {.at = bytes + FRAME_HEADER, .left = length};
    if (bytes[FRAME_HEADER + length] != TRAILER) in_step = false;
    else if (bytes[0] == FRAME_HELLO) greet(payload);
    else if (in_step) deliver(bytes[0], load_u32(bytes + 1), payload);
    return FRAME_HEADER + length + 1;
}

void link_receive(void) {
    enum { BATCH = 2 * MAX_PAYLOAD };
    /* A virtio port may tell of the last connection's end after the next one's greeting, and does not tell of a new
     * connection at all. So only a second end-of-file, when the time is up, shows that the host is away. */
    bool overdue = abandon_at && loop_due(abandon_at);
    if (overdue) {
        abandon_at = 0;
        reading.readable = true;
    }
    ssize_t count = pollable_read(&reading, buffer_reserve(&incoming, BATCH), BATCH);
    if (count > 0) {
        abandon_at = 0;
        incoming.size += count;
        for (size_t used; (used = parse(buffer_bytes(&incoming), incoming.size));) buffer_drop(&incoming, used);
    } else if (count != WOULD_BLOCK) {
        if (overdue) {
            end_session();
            in_step = false;
        }
        if (session.open && !abandon_at) {
            abandon_at = now_ms() + ABANDON_AFTER_MS;
            loop_again();
        }
        link_open();
    }
}

static size_t transmit(const uint8_t *bytes, size_t size) {
    ssize_t count = pollable_write(writing, bytes, size);
    if (count > 0) return count;
    if (count != WOULD_BLOCK) writing->writable = false;
    return 0;
}

void link_flush(void) {
    if (greeting.size) buffer_drop(&greeting, transmit(buffer_bytes(&greeting), greeting.size));
    if (!greeting.size && in_step && session.sent < session.backlog.size)
        session.sent += transmit(buffer_bytes(&session.backlog) + session.sent,
                                 least(session.backlog.size - session.sent, WINDOW));
}

bool link_is_full(void) { return session.backlog.size >= BACKLOG; }

uint8_t *link_reserve(void) { return buffer_reserve(&session.backlog, FRAME_HEADER + MAX_PAYLOAD + 1) + FRAME_HEADER; }

void link_commit(enum frame type, uint32_t stream, size_t size) {
    uint8_t *frame = buffer_bytes(&session.backlog) + session.backlog.size;
    frame[0] = type;
    store_u32(frame + 1, stream);
    store_u32(frame + 5, size);
    frame[FRAME_HEADER + size] = TRAILER;
    session.backlog.size += FRAME_HEADER + size + 1;
}

void link_send(enum frame type, uint32_t stream, const void *payload, size_t size) {
    uint8_t *room = link_reserve();
    if (size) memcpy(room, payload, size);
    link_commit(type, stream, size);
}
