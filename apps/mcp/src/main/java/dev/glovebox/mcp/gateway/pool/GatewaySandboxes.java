package dev.glovebox.mcp.gateway.pool;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Sandbox;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the installer and the pools both do with the gateway's sandboxes. */
public final class GatewaySandboxes {
    private static final Logger LOG = LoggerFactory.getLogger(GatewaySandboxes.class);
    private static final int MAX_OUTPUT = 4_000;

    private GatewaySandboxes() {}

    /** The owner of the sandboxes that serve a key. Their quota, budget and records are that key's. */
    public static Principal owner(GloveboxRuntime runtime, Principal caller) {
        return runtime.internal("mcp", caller);
    }

    /** Runs a command and returns the end of its stdout. If the command fails, the error starts with {@code step}. */
    @CanIgnoreReturnValue
    public static String run(Sandbox sandbox, CommandSpec spec, String step) {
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
                        String said = SafeText.block(stderr.toString().strip());
                        throw Errors.guestFailed("%s failed with exit code %d:\n%s".formatted(step, exit.code(), said));
                    }
                }
            }
        }
    }

    private static void keep(StringBuilder text, byte[] chunk) {
        text.append(new String(chunk, UTF_8)).delete(0, Math.max(0, text.length() - MAX_OUTPUT));
    }

    /** Removes a sandbox whose work is over. A failure must not hide that work's result. */
    public static void discard(Sandbox sandbox) {
        try {
            sandbox.remove();
        } catch (RuntimeException e) {
            if (!(e instanceof GloveboxException known && known.code() == ErrorCode.SANDBOX_NOT_FOUND)) {
                LOG.warn("The sandbox {} of an MCP server could not be removed", sandbox.id(), e);
            }
        }
    }
}
