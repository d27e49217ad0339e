package dev.glovebox.egress.http;

import java.util.concurrent.atomic.AtomicLong;

/** The bytes that a guest has sent to a server, and those that came back. */
public record Traffic(AtomicLong sent, AtomicLong received) {
    public Traffic() {
        this(new AtomicLong(), new AtomicLong());
    }

    long total() {
        return sent.get() + received.get();
    }
}
