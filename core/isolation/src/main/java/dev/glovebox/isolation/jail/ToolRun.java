package dev.glovebox.isolation.jail;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One run of a jailed tool. */
final class ToolRun {
    private final String name;
    private final JailRecord record;
    private final AtomicReference<@Nullable Exception> inputFailure = new AtomicReference<>();

    ToolRun(String name, JailRecord record) {
        this.name = name;
        this.record = record;
    }

    void run(List<String> command, Duration deadline, InputStream input, OutputStream output) throws IOException {
        try (var theirs = new Descriptors()) {
            int[] in = Libc.pipe();
            theirs.add(in[0]);
            try (var stdin = new PipeEnd(in[1])) {
                int[] out = Libc.pipe();
                theirs.add(out[1]);
                try (var stdout = new PipeEnd(out[0])) {
                    int[] error = Libc.pipe();
                    theirs.add(error[1]);
                    try (var log = new EngineLog(error[0])) {
                        PendingJail launch;
                        try {
                            launch = PendingJail.begin(command, in[0], out[1], error[1]);
                        } catch (IOException e) {
                            throw new IOException(e.getMessage() + ". " + log.read(), e);
                        }
                        theirs.close();
                        Thread.startVirtualThread(log::follow);
                        Thread.startVirtualThread(() -> feed(input, stdin, launch.init()));
                        finish(launch, deadline, stdout, output, log);
                    }
                }
            }
        }
    }

    private void finish(PendingJail launch, Duration deadline, PipeEnd stdout, OutputStream output, EngineLog log)
            throws IOException {
        var tree = new JailedTree(launch.init(), record, log);
        CompletableFuture<Integer> exit = launch.exit()
                .copy()
                .orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
                .whenComplete((_, _) -> launch.init().signal(Libc.SIGKILL));
        try (PipeEnd _ = launch.gate()) {
            launch.open();
            stdout.input().transferTo(output);
            int code = exit.join();
            Exception unread = inputFailure.get();
            if (unread instanceof GloveboxException known) {
                throw known;
            } else if (unread != null) {
                throw new IOException(unread.getMessage(), unread);
            }
            if (code != 0) {
                throw new IOException("%s. %s".formatted(tree.cause().orElse("it exited with " + code), log.read()));
            }
        } catch (CompletionException e) {
            throw new GloveboxException(
                    ErrorCode.TIMED_OUT, "%s did not finish within %d s.".formatted(name, deadline.toSeconds()), e);
        } finally {
            launch.init().kill();
        }
    }

    /** A tool that stops reading is judged by its exit code. One whose input breaks off must not see a clean end. */
    private void feed(InputStream input, PipeEnd stdin, HostProcess init) {
        byte[] bytes = new byte[64 << 10];
        try (stdin) {
            try {
                for (int count; (count = input.read(bytes)) >= 0; ) {
                    try {
                        stdin.output().write(bytes, 0, count);
                    } catch (IOException stoppedReading) {
                        return;
                    }
                }
            } catch (IOException | RuntimeException e) {
                inputFailure.set(e);
                init.signal(Libc.SIGKILL);
            }
        }
    }
}
