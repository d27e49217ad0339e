package dev.glovebox.client;

import dev.glovebox.api.Progress;
import dev.glovebox.client.wire.ConsoleWire;
import dev.glovebox.client.wire.Wire;
import java.net.URI;

/** The daemon itself. These calls are the operator's. */
public final class Daemon {
    private final Http http;

    Daemon(Http http) {
        this.http = http;
    }

    /** Where the daemon listens, and its sandboxes and disk use. */
    public DaemonStatus status() {
        return http.get("/daemon").as(DaemonStatus.class);
    }

    /** Tries each isolation level, which may first fetch its engine. */
    public DoctorReport doctor(Progress progress) {
        return http.post("/daemon/doctor").as(DoctorReport.class, progress);
    }

    /** A link that signs one browser in to the console, within five minutes. An approver may ask for one too. */
    public URI consoleLink() {
        String code = http.post("/console/links").as(ConsoleWire.Link.class).code();
        return URI.create(http.endpoint.url() + ConsoleWire.PATH + "#link=" + code);
    }

    /**
     * Pauses every sandbox, and then ends the daemon. The result is its process id. If a sandbox cannot be paused, it
     * and the daemon run on, and the error names it.
     */
    public long stop() {
        return http.post("/daemon/stop").as(Wire.Stopping.class).pid();
    }
}
