package dev.glovebox.cli.verify;

import static dev.glovebox.cli.verify.Check.control;
import static dev.glovebox.cli.verify.Check.require;

import dev.glovebox.api.Exit;
import dev.glovebox.api.Sizes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Each probe asks for a fixed amount beyond its limit, so that a limit which does not hold costs the host little. */
record LimitChecks(ProbeTarget guest) {
    static final long MEMORY = 128 * Sizes.MIB;
    static final long DISK = 16 * Sizes.MIB;

    /** Takes this many MiB, one at a time, and keeps them long enough for a limit that is held by polling. */
    private static final String TAKE_MEMORY = """
            exec perl -e 'open Z, "/dev/zero"; sysread Z, $held[$_], 1 << 20 for 1 .. shift;
                sleep shift; print "taken"' "$@"
            """;

    private static final String WRITE = """
            file=$(mktemp -p /var/tmp)
            head -c "$1" /dev/zero 2>&1 >"$file" && echo written
            rm "$file"
            """;

    /** Starts a process in its own session, out of reach of a signal to the command's group, and prints "started". */
    private static final String LINGER = """
            read -r word < <(exec setsid perl -le '$| = 1; print "started"; sleep 100' "$1" 2>/dev/null)
            echo "$word"
            """;

    /** The shortest deadline. A guest that is too slow to start a process by then gets a longer one. */
    private static final Duration DEADLINE = Duration.ofSeconds(1);

    private static final Duration LONGEST_DEADLINE = Duration.ofSeconds(16);

    private static final String COMMAND_LINES = "cat /proc/[0-9]*/cmdline 2>/dev/null; true";

    List<Check> all() {
        return List.of(
                new Check(
                        "memory-limit",
                        "A process that takes twice the sandbox's memory is killed.",
                        "One that takes an eighth is not.",
                        this::memory),
                new Check(
                        "disk-limit",
                        "A file of four times the sandbox's disk cannot be written.",
                        "One of an eighth can.",
                        this::disk),
                new Check(
                        "time-limit",
                        "A command and all that it started are killed at its deadline.",
                        "Its child had started, and the search finds that of a command with no such deadline.",
                        this::time));
    }

    private void memory() throws IOException {
        control(takeMemory(MEMORY / 8, 0).stdout().equals("taken"), "a small process did not finish.");
        Exit exit = takeMemory(MEMORY * 2, 4).exit();
        require(
                exit.reason() == Exit.Reason.OUT_OF_MEMORY,
                "A process that took twice the limit ended with code %d, not for lack of memory."
                        .formatted(exit.code()));
    }

    private ProbeTarget.Outcome takeMemory(long bytes, int seconds) throws IOException {
        return guest.run(ProbeTarget.script(TAKE_MEMORY, Long.toString(bytes / Sizes.MIB), Integer.toString(seconds)));
    }

    private void disk() throws IOException {
        control(guest.sh(WRITE, Long.toString(DISK / 8)).equals("written"), "a small file was not written.");
        String said = guest.sh(WRITE, Long.toString(DISK * 4));
        require(said.contains("No space left"), "The outcome for a file of four times the limit was: " + said);
    }

    private void time() throws IOException {
        String spared = Canaries.token();
        String doomed = Canaries.token();
        guest.sh(LINGER, spared);
        ProbeTarget.Outcome late = overrun(doomed, DEADLINE);
        control(hasStarted(late), "the command's child did not start.");
        String running = guest.sh(COMMAND_LINES);
        control(running.contains(spared), "a process in the guest was not found.");
        require(late.exit().reason() == Exit.Reason.TIMED_OUT, "A command ran past its deadline.");
        require(!running.contains(doomed), "A process outlived its command's deadline.");
    }

    private ProbeTarget.Outcome overrun(String token, Duration deadline) throws IOException {
        ProbeTarget.Outcome outcome =
                guest.run(ProbeTarget.script(LINGER + "sleep 60", token).withTimeout(deadline));
        return hasStarted(outcome) || deadline.compareTo(LONGEST_DEADLINE) >= 0
                ? outcome
                : overrun(token, deadline.multipliedBy(2));
    }

    private static boolean hasStarted(ProbeTarget.Outcome outcome) {
        return outcome.stdout().startsWith("started");
    }
}
