package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/**
 * A process on the host.
 *
 * @param started in clock ticks since boot, which tells it from a later process with the same pid
 */
record HostProcess(long pid, long started) {
    private static final int MILLIS_PER_TICK = 10;
    private static final Duration DYING = Duration.ofSeconds(60);

    /** One reading of a process. Its CPU time includes the children that it has collected. */
    record Status(HostProcess process, boolean stopped, long parent, int threads, Duration cpuTime) {}

    static Optional<Status> status(long pid) {
        try {
            String line = Files.readString(Path.of("/proc/" + pid + "/stat"), StandardCharsets.ISO_8859_1);
            String[] fields = line.substring(line.lastIndexOf(')') + 2).split(" ", 21);
            long ticks =
                    Arrays.stream(fields, 11, 15).mapToLong(Long::parseLong).sum();
            return Optional.of(new Status(
                    new HostProcess(pid, Long.parseLong(fields[19])),
                    fields[0].equals("T"),
                    Long.parseLong(fields[1]),
                    Integer.parseInt(fields[17]),
                    Duration.ofMillis(ticks * MILLIS_PER_TICK)));
        } catch (IOException gone) {
            return Optional.empty();
        }
    }

    /** Signals this process if it still exists, and never another. */
    void signal(int signal) {
        int handle = open();
        if (handle >= 0) {
            Libc.call("syscall", Libc.SYS_PIDFD_SEND_SIGNAL, handle, signal, 0, 0);
            Libc.close(handle);
        }
    }

    /** Kills this process, and waits until it has ended. A jail's PID 1 ends only after all others in the jail. */
    void kill() throws IOException {
        signal(Libc.SIGKILL);
        try {
            ended().orTimeout(DYING.toSeconds(), TimeUnit.SECONDS).join();
        } catch (CompletionException e) {
            throw new IOException("its processes did not end when they were killed", e);
        }
    }

    /** Completes, on a virtual thread, once the process has ended. */
    CompletableFuture<Void> ended() throws IOException {
        int handle = open();
        if (handle < 0) {
            if (exists()) {
                Libc.check(handle, "watch process " + pid);
            }
            return CompletableFuture.completedFuture(null);
        }
        var ended = new CompletableFuture<Void>();
        Thread.startVirtualThread(() -> {
            try {
                // The poller may wake a waiter early, when a descriptor's number has just been used again.
                while (!Libc.isReadable(handle)) {
                    Poller.when(handle, Poller.READABLE).join();
                }
                ended.complete(null);
            } catch (IOException e) {
                ended.completeExceptionally(e);
            } finally {
                Poller.close(handle);
            }
        });
        return ended;
    }

    /** Whether it runs. One that has ended but was not collected does not. */
    boolean isAlive() {
        int handle = open();
        if (handle < 0) {
            return exists();
        }
        boolean ended = Libc.isReadable(handle);
        Libc.close(handle);
        return !ended;
    }

    private boolean exists() {
        return status(pid).filter(status -> status.process().equals(this)).isPresent();
    }

    private int open() {
        int handle = Libc.call("syscall", Libc.SYS_PIDFD_OPEN, pid, 0);
        if (handle >= 0 && !exists()) {
            Libc.close(handle);
            return -1;
        }
        return handle;
    }
}
