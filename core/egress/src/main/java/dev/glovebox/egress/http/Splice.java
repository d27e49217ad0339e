package dev.glovebox.egress.http;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.egress.ProxyLimits;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicLong;

/** Carries bytes both ways between a guest and a server, until both have finished or one fails. */
public final class Splice {
    private static final int BUFFER = 64 * 1024;

    /** What the caller charges for it. */
    public static final int HEAP = 2 * BUFFER;

    private Splice() {}

    public static void run(Duplex guest, Duplex server, Traffic traffic) {
        Runnable abort = () -> {
            guest.close();
            server.close();
        };
        Thread down = Thread.startVirtualThread(() -> pump(server.input(), guest.output(), traffic.received(), abort));
        pump(guest.input(), server.output(), traffic.sent(), abort);
        try {
            // A guest that stopped sending may be gone, which only a write would show. So stop when nothing flows.
            long before;
            do {
                before = traffic.total();
            } while (!down.join(ProxyLimits.IDLE) && traffic.total() != before);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        abort.run();
    }

    private static void pump(InputStream in, OutputStream out, AtomicLong moved, Runnable abort) {
        byte[] buffer = new byte[BUFFER];
        try {
            for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
                moved.addAndGet(count);
                out.write(buffer, 0, count);
                out.flush();
            }
            out.close();
        } catch (IOException | GloveboxException e) {
            abort.run();
        }
    }
}
