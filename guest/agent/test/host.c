#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../src/link.h"
#include "../src/loop.h"
#include "../src/network.h"
#include "../src/platform.h"
#include "../src/stream.h"
#include "../src/util.h"

struct buffer from_host;
bool hung_up;
int64_t skipped_ms;
static struct buffer to_host;
static size_t read_size;

static void open_link(int *in, int *out) { *in = *out = -1; }
const struct platform *platform = &(const struct platform){.open_link = open_link};

void loop_again(void) {}
bool loop_due(int64_t at_ms) { return now_ms() + skipped_ms >= at_ms; }
void network_end_session(void) {}
int bound_socket(int type, uint32_t address, uint16_t port) { return (void)type, (void)address, (void)port, -1; }
void pollable_open(struct pollable *pollable, int fd) { pollable->fd = fd; }

ssize_t pollable_read(struct pollable *pollable, void *bytes, size_t size) {
    (void)pollable;
    size = least(least(size, read_size), from_host.size);
    if (!size) return hung_up ? 0 : WOULD_BLOCK;
    memcpy(bytes, buffer_bytes(&from_host), size);
    buffer_drop(&from_host, size);
    return size;
}

ssize_t pollable_write(struct pollable *pollable, const void *bytes, size_t size) {
    (void)pollable;
    put_bytes(&to_host, bytes, size);
    return size;
}

static void echo(struct stream *stream) {
    put_bytes(&stream->out, buffer_bytes(&stream->in), stream->in.size);
    stream_consume(stream, stream->in.size);
    stream->finished = stream->host_ended || stream->host_closed;
}

static void release(struct stream *stream) { (void)stream; }

void dispatch(struct stream *stream, enum tag tag, struct cursor *request) {
    static const struct service service = {echo, release};
    char **texts = take_texts(request);
    for (char **text = texts; *text; text++) put_text(&stream->out, *text);
    free(texts);
    if (tag == ASK_START) stream->service = &service;
}

void run(size_t bytes_per_read) {
    read_size = bytes_per_read;
    do {
        link_receive();
        streams_serve();
        link_flush();
    } while (from_host.size);
}

void put_frame(enum frame type, uint32_t stream, const void *payload, size_t size) {
    put_u8(&from_host, type);
    put_u32(&from_host, stream);
    put_u32(&from_host, size);
    put_bytes(&from_host, payload, size);
    put_u8(&from_host, TRAILER);
}

void start_session(void) {
    static const uint8_t hello[NONCE_SIZE + 21] = "some nonce";
    put_frame(FRAME_HELLO, 0, hello, sizeof hello);
    buffer_drop(&to_host, to_host.size);
    run(SIZE_MAX);
    if (to_host.size != NONCE_SIZE + 13 || memcmp(buffer_bytes(&to_host), hello, NONCE_SIZE) || streams_count()) abort();
}
