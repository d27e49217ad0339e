#include "reader.h"

#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "link.h"
#include "util.h"

struct reader {
    struct command *command;
    struct bookmark mark;
    enum replay replay;
    uint64_t attached_at; /* The end of the output at that moment. */
    bool greeted, replaying, sent_end, in_mid_line;
};

static void end_input(struct stream *stream, struct reader *reader) {
    reader->sent_end = true;
    /* A terminal has no end but its end-of-file key, whose first press only hands over an unfinished line. */
    if (reader->command->has_terminal) put_bytes(&stream->in, "\4\4", reader->in_mid_line ? 2 : 1);
    else pollable_close(&reader->command->in);
    loop_again();
}

static void feed(struct stream *stream, struct reader *reader) {
    struct pollable *in = &reader->command->in;
    if (stream->in.size && in->open) {
        ssize_t count = pollable_write(in, buffer_bytes(&stream->in), stream->in.size);
        if (count > 0) {
            reader->in_mid_line = buffer_bytes(&stream->in)[count - 1] != '\n';
            /* The end-of-file keys that the agent adds must not earn the host credit. */
            if (reader->sent_end) buffer_drop(&stream->in, count);
            else stream_consume(stream, count);
        } else if (count != WOULD_BLOCK) {
            pollable_close(in);
        }
    }
    if (!in->open && reader->sent_end) stream->in.size = 0;
    if (!in->open) stream_consume(stream, stream->in.size);
    if (stream->host_ended && !stream->in.size && !reader->sent_end) end_input(stream, reader);
}

/* The modes stand in for the output that they were read from. */
static void skip_to_modes(struct stream *stream, struct reader *reader) {
    const struct modes *modes = reader->command->modes;
    if (!modes) return;
    size_t record = record_begin(&stream->out, TAG_SKIPPED);
    put_u64(&stream->out, reader->mark.position = modes->position);
    record_end(&stream->out, record);
    record = record_begin(&stream->out, TAG_BYTES);
    modes_put(modes, &stream->out);
    record_end(&stream->out, record);
}

static void greet(struct stream *stream, struct reader *reader) {
    const struct buffer *refusal = &reader->command->refusal;
    reader->greeted = true;
    if (refusal->size) {
        put_bytes(&stream->out, buffer_bytes(refusal), refusal->size);
        stream->finished = true;
    } else {
        size_t record = record_begin(&stream->out, TAG_OK);
        put_u32(&stream->out, reader->command->pid);
        record_end(&stream->out, record);
        if (reader->replaying) skip_to_modes(stream, reader);
    }
}

/* Where this reader stops. */
static uint64_t last_position(const struct reader *reader) {
    const struct command *command = reader->command;
    if (reader->replay == REPLAY_KEPT) return reader->attached_at;
    if (!command->ended) return UINT64_MAX;
    return command->end_position > reader->attached_at ? command->end_position : reader->attached_at;
}

static void send_output(struct stream *stream, struct reader *reader, uint64_t upto) {
    const struct output *output = &reader->command->output;
    size_t room = stream_room(stream), used = 0;
    if (room <= RECORD_HEADER || reader->mark.position >= upto) return;
    if (reader->mark.position < output->start) {
        uint64_t skipped = least(output->start, upto) - reader->mark.position;
        size_t record = record_begin(&stream->out, TAG_SKIPPED);
        put_u64(&stream->out, skipped);
        record_end(&stream->out, record);
        reader->mark.position += skipped;
        return;
    }
    for (uint8_t *frame = link_reserve(); room - used > RECORD_HEADER && reader->mark.position < upto;) {
        size_t size = least(room - used - RECORD_HEADER, upto - reader->mark.position);
        bool is_stderr;
        const uint8_t *bytes = output_at(output, reader->mark.position, &size, &is_stderr);
        frame[used] = is_stderr ? TAG_STDERR : TAG_BYTES;
        store_u32(frame + used + 1, size);
        memcpy(frame + used + RECORD_HEADER, bytes, size);
        used += RECORD_HEADER + size;
        reader->mark.position += size;
    }
    stream_commit(stream, used);
}

static void send_last(struct stream *stream, struct reader *reader) {
    struct command *command = reader->command;
    stream->finished = true;
    if (!command->ended || reader->mark.position < command->end_position) {
        put_empty_record(&stream->out, TAG_IDLE);
        return;
    }
    size_t record = record_begin(&stream->out, TAG_EXIT);
    put_u8(&stream->out, command->code);
    put_u8(&stream->out, command->reason);
    record_end(&stream->out, record);
    command->delivered |= reader->mark.holds;
}

static void serve(struct stream *stream) {
    struct reader *reader = stream->state;
    feed(stream, reader);
    if (stream->host_closed) {
        if (reader->mark.holds) loop_again();
        reader->mark.holds = false;
        stream->finished = !stream->in.size;
    } else if (!reader->greeted) {
        if (!reader->command->report.open) greet(stream, reader);
    } else if (reader->mark.takeover && reader->mark.takeover != reader->command->takeovers) {
        stream_fail(stream, ABOUT_TAKEOVER, 0, "");
    } else if (reader->replaying) {
        send_output(stream, reader, reader->attached_at);
        reader->replaying = reader->mark.position < reader->attached_at;
        if (!reader->replaying) put_empty_record(&stream->out, TAG_IDLE), loop_again();
    } else {
        uint64_t last = last_position(reader);
        send_output(stream, reader, least(last, reader->command->output.end));
        if (reader->mark.position >= last) send_last(stream, reader);
    }
}

static void release(struct stream *stream) {
    struct reader *reader = stream->state;
    struct bookmark **place = &reader->command->bookmarks;
    while (*place != &reader->mark) place = &(*place)->next;
    *place = reader->mark.next;
    free(reader);
}

static void open_reader(struct stream *stream, struct command *command, enum replay replay) {
    static const struct service service = {serve, release};
    if (!command) return;
    struct reader *reader = allocate(sizeof *reader);
    reader->command = command;
    reader->replay = replay;
    reader->attached_at = command->output.end;
    reader->mark.position = replay == REPLAY_NEW ? command->output.end : 0;
    reader->mark.holds = !command->detached && replay != REPLAY_KEPT;
    if (replay == REPLAY_TERMINAL) {
        reader->replaying = reader->mark.holds = true;
        reader->mark.takeover = ++command->takeovers;
        loop_again();
    }
    reader->mark.next = command->bookmarks;
    command->bookmarks = &reader->mark;
    stream->service = &service;
    stream->state = reader;
}

void reader_start(struct stream *stream, struct cursor *request) {
    open_reader(stream, command_start(stream, request), REPLAY_ALL);
}

void reader_attach(struct stream *stream, struct cursor *request) {
    struct command *command = command_find(stream, take_u32(request));
    open_reader(stream, command, take_u8(request));
}
