/* A libFuzzer target for what the agent parses: frames, requests' fields and DNS queries. No request is carried out.
 * Beside memory errors, it checks that a HELLO gets its answer whatever came before it. */
#include <stdlib.h>
#include <string.h>

#include "../src/link.h"
#include "../src/network.h"
#include "../src/util.h"
#include "host.h"

static void send_raw(struct cursor input) {
    static const uint8_t padding[FRAME_HEADER + MAX_PAYLOAD + 1];
    put_bytes(&from_host, input.at, input.left);
    run(input.left % 61 + 1);
    put_bytes(&from_host, padding, sizeof padding);
    run(SIZE_MAX);
}

static void send_framed(struct cursor input) {
    while (input.left) {
        uint8_t kind = take_u8(&input), length = take_u8(&input);
        size_t size = least(length, input.left);
        put_frame(kind % 7 + 1, kind / 64, take_bytes(&input, size), size);
        run(size + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static bool started;
    if (!started) {
        link_open();
        start_session();
        started = true;
    }
    /* Raw bytes seldom make a frame, and the padding after them is slow, so most inputs are put in frames. */
    struct cursor input = {.at = (uint8_t *)bytes, .left = size};
    (take_u8(&input) == 'r' ? send_raw : send_framed)(input);
    start_session();

    uint8_t packet[DNS_PACKET];
    size = least(size, sizeof packet);
    if (size) memcpy(packet, bytes, size);
    if (dns_answer(packet, size) > sizeof packet) abort();
    return 0;
}
