package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Exit;
import dev.glovebox.api.support.BlockOutput;
import dev.glovebox.api.support.Errors;
import java.io.ByteArrayOutputStream;

/** How a command ended, and the start of what it printed. */
public final class CommandResult {
    private final Exit exit;
    private final Collector stdout;
    private final Collector stderr;

    CommandResult(Exit exit, Collector stdout, Collector stderr) {
        this.exit = exit;
        this.stdout = stdout;
        this.stderr = stderr;
    }

    /** The exit code, and whether a signal, the timeout or lack of memory ended the command. */
    public Exit exit() {
        return exit;
    }

    /** Standard output as UTF-8. */
    public String stdout() {
        return stdout.kept.toString(UTF_8);
    }

    /** Standard error as UTF-8. */
    public String stderr() {
        return stderr.kept.toString(UTF_8);
    }

    /** Standard output as it was written. */
    public byte[] stdoutBytes() {
        return stdout.kept.toByteArray();
    }

    /** Standard error as it was written. */
    public byte[] stderrBytes() {
        return stderr.kept.toByteArray();
    }

    /** Whether either stream went past the limit, so that its end is missing here. */
    public boolean truncated() {
        return stdout.truncated || stderr.truncated;
    }

    /** Keeps the first bytes of a stream. */
    static final class Collector extends BlockOutput {
        private final ByteArrayOutputStream kept = new ByteArrayOutputStream();
        private final int limit;
        private boolean truncated;

        Collector(int limit) {
            if (limit < 0) {
                throw Errors.invalid("The output limit must not be negative.");
            }
            this.limit = limit;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            int room = Math.min(length, limit - kept.size());
            kept.write(bytes, offset, room);
            truncated |= room < length;
        }
    }
}
