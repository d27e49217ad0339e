package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.runtime.Sandbox;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Short forms of the calls that most tests make to a sandbox. */
public final class Calls {
    private Calls() {}

    /** Runs a command, asserts that it succeeds, and gives its stdout without the white space around it. */
    @CanIgnoreReturnValue
    public static String run(Sandbox sandbox, String... argv) {
        return run(sandbox, CommandSpec.of(argv));
    }

    @CanIgnoreReturnValue
    public static String run(Sandbox sandbox, CommandSpec spec) {
        var stdout = new ByteArrayOutputStream();
        assertThat(drain(sandbox.exec(spec), stdout)).isEqualTo(new Exit(0, Exit.Reason.EXITED));
        return stdout.toString(UTF_8).strip();
    }

    /** Starts a command that has no reader, and gives its process id. */
    @CanIgnoreReturnValue
    public static int start(Sandbox sandbox, CommandSpec spec) {
        try (Command command = sandbox.exec(spec.withDetached(true))) {
            return command.pid();
        }
    }

    /** Waits for the command's end. */
    public static Exit exitOf(Command command) {
        return drain(command, new ByteArrayOutputStream());
    }

    public static void write(Sandbox sandbox, String path, String content) {
        sandbox.files(null).write(path, new ByteArrayInputStream(content.getBytes(UTF_8)));
    }

    public static String read(Sandbox sandbox, String path) {
        try (InputStream content = sandbox.files(null).read(path)) {
            return new String(content.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Exit drain(Command command, ByteArrayOutputStream stdout) {
        try (command) {
            while (true) {
                CommandEvent event = command.next();
                if (event instanceof CommandEvent.Stdout chunk) {
                    stdout.writeBytes(chunk.bytes());
                } else if (event instanceof CommandEvent.Ended ended) {
                    return ended.exit();
                }
            }
        }
    }
}
