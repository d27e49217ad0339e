package dev.glovebox.runtime.fake;

import dev.glovebox.channel.Guest;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/**
 * What a command does in a fake guest. A thread cannot be captured, so a restored guest runs each unfinished program
 * again from its start. State that must survive belongs in {@link FakeProcess#memory}.
 */
@FunctionalInterface
public interface Program {
    /** Gives the exit code. An exception goes to stderr and gives 1. A signal interrupts the thread. */
    int run(FakeProcess process) throws Exception;

    /** Those that every guest has. {@code sleep} lasts until it gets a signal, and {@code cat} copies stdin. */
    static Map<String, Program> standard() {
        return Map.of(
                Guest.PROGRAM,
                _ -> 0,
                "true",
                _ -> 0,
                "sync",
                _ -> 0,
                "false",
                _ -> 1,
                "echo",
                Program::echo,
                "cat",
                Program::cat,
                "sleep",
                _ -> sleep());
    }

    private static int echo(FakeProcess process) {
        process.println(
                String.join(" ", process.argv().subList(1, process.argv().size())));
        return 0;
    }

    private static int cat(FakeProcess process) throws IOException {
        for (String line = process.readLine(); line != null; line = process.readLine()) {
            process.println(line);
        }
        return 0;
    }

    private static int sleep() throws InterruptedException {
        new CountDownLatch(1).await();
        return 0;
    }
}
