package dev.glovebox.channel;

import dev.glovebox.api.FileWatch;

/** The events of one watch. */
final class GuestWatch implements FileWatch {
    private final Exchange exchange;

    GuestWatch(Exchange exchange) {
        this.exchange = exchange;
        exchange.accepted();
    }

    @Override
    public Event next() {
        Reply reply = exchange.next().expect(Wire.ENTRY);
        Kind kind = switch (reply.u8()) {
            case 1 -> Kind.CREATE;
            case 2 -> Kind.WRITE;
            case 3 -> Kind.REMOVE;
            case 4 -> Kind.RENAME;
            case 5 -> Kind.CHMOD;
            default -> throw Reply.malformed();
        };
        return new Event(kind, reply.text());
    }

    @Override
    public void close() {
        exchange.close();
    }
}
