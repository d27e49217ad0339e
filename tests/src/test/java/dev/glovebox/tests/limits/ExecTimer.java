package dev.glovebox.tests.limits;

import dev.glovebox.api.Durations;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import java.time.Instant;

/** Prints how many milliseconds each of a series of commands takes. In a JVM of its own, no other client's pauses count. */
final class ExecTimer {
    private ExecTimer() {}

    /** Takes a sandbox's id and a duration, and finds the daemon and the key in its variables. */
    public static void main(String[] arguments) throws InterruptedException {
        Instant end = Instant.now().plus(Durations.parse(arguments[1]));
        try (Glovebox client = Glovebox.builder().build()) {
            Sandbox sandbox = client.sandboxes().named(arguments[0]);
            sandbox.info(); // It loads the client's classes.
            while (Instant.now().isBefore(end)) {
                long start = System.nanoTime();
                if (sandbox.run("true").exit().code() != 0) {
                    throw new IllegalStateException("The command failed.");
                }
                System.out.println((System.nanoTime() - start) / 1e6);
                Thread.sleep(50);
            }
        }
    }
}
