package dev.glovebox.mcp.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.runtime.Sandbox;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Glovebox's own short commands in a server's sandboxes. */
final class Scripts {
    private static final Logger LOG = LoggerFactory.getLogger(Scripts.class);
    private static final int KEPT = 4_000;

    private Scripts() {}

    /** Runs a command to its end, and returns the end of its stdout. The step completes "... failed". */
    @CanIgnoreReturnValue
    static String run(Sandbox sandbox, CommandSpec spec, String step) {
        StringBuilder stdout = new StringBuilder();
        StringBuilder stderr = new StringBuilder();
        try (Command command = sandbox.exec(spec)) {
            while (true) {
                switch (command.next()) {
                    case CommandEvent.Stdout chunk -> keep(stdout, chunk.bytes());
                    case CommandEvent.Stderr chunk -> keep(stderr, chunk.bytes());
                    case CommandEvent.Skipped _, CommandEvent.Idle _ -> {}
                    case CommandEvent.Ended(Exit exit) -> {
                        if (exit.code() == 0) {
                            return stdout.toString().strip();
                        }
                        throw new GloveboxException(
                                ErrorCode.GUEST_FAILED,
                                "%s failed with exit code %d:\n%s"
                                        .formatted(
                                                step,
                                                exit.code(),
                                                SafeText.block(stderr.toString().strip())));
                    }
                }
            }
        }
    }

    private static void keep(StringBuilder text, byte[] chunk) {
        text.append(new String(chunk, UTF_8)).delete(0, Math.max(0, text.length() - KEPT));
    }

    /** Removes a sandbox whose work is over. A failure must not hide that work's result. */
    static void discard(Sandbox sandbox) {
        try {
            sandbox.remove();
        } catch (RuntimeException e) {
            if (!(e instanceof GloveboxException known && known.code() == ErrorCode.SANDBOX_NOT_FOUND)) {
                LOG.warn("The sandbox {} of an MCP server could not be removed", sandbox.id(), e);
            }
        }
    }
}
