/* When the agent gives a session up. */
#include <assert.h>

#include "../src/link.h"
#include "host.h"

static bool session_outlasts_hang_up(bool host_stays_away) {
    skipped_ms = 0;
    hung_up = false;
    start_session();
    put_frame(FRAME_OPEN, 1, "", 1);
    run(SIZE_MAX);

    hung_up = true;
    run(SIZE_MAX);
    assert(streams_count() == 1);

    hung_up = host_stays_away;
    skipped_ms = 61 * 1000;
    run(SIZE_MAX);
    return streams_count() == 1;
}

int main(void) {
    link_open();
    assert(!session_outlasts_hang_up(true));
    /* As when a virtio port tells of the previous connection's end late. */
    assert(session_outlasts_hang_up(false));
}
