package dev.glovebox.server.http;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;

/** Helps a route that attaches to a command only to send it input, or to wait for its end. */
public final class CommandStreams {
    private CommandStreams() {}

    /** Discards a command's output until the command ends. */
    public static void awaitEnd(Command command) {
        while (!(command.next() instanceof CommandEvent.Ended)) {}
    }

    /**
     * Discards a command's output on a thread of its own, and then runs {@code afterwards}. Output that nobody read
     * could stall the command, and with it a write to its input.
     */
    public static void discardOutput(Command command, Runnable afterwards) {
        Thread.startVirtualThread(() -> {
            try {
                awaitEnd(command);
            } catch (GloveboxException _) {
                // The attachment was closed, or the sandbox was paused or removed.
            } finally {
                afterwards.run();
            }
        });
    }

    /** Sends the first {@code count} bytes to a command's input at once. */
    public static void write(Command command, byte[] bytes, int count) {
        try {
            command.stdin().write(bytes, 0, count);
            command.stdin().flush();
        } catch (IOException e) {
            throw new GloveboxException(ErrorCode.CONFLICT, "The command takes no more input.", e);
        }
    }
}
