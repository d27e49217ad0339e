package dev.glovebox.channel;

import dev.glovebox.api.FileWatch;

/** The events of one watch. */
record GuestWatch(AgentRequest request) implements FileWatch {

    @Override
    public Event next() {
        AgentReply reply = request.next().expect(WireFormat.ENTRY);
        Kind kind = switch (reply.u8()) {
            case 1 -> Kind.CREATE;
            case 2 -> Kind.WRITE;
            case 3 -> Kind.REMOVE;
            case 4 -> Kind.RENAME;
            case 5 -> Kind.CHMOD;
            default -> throw AgentReply.malformed();
        };
        return new Event(kind, reply.text());
    }

    @Override
    public void close() {
        request.close();
    }
}
