package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Replay;
import dev.glovebox.mcp.protocol.Futures;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.runtime.Sandbox;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The tools that run commands. */
record ProcessTools(Outputs outputs) {
    /** Under the minute after which many clients give up on a call. */
    private static final int DEFAULT_SECONDS = 50;

    private static final int SIGKILL = 9;

    /** Models write for bash, which not every image has. */
    private static final String SHELL = "command -v bash >/dev/null && exec bash -c \"$0\"; exec sh -c \"$0\"";

    ObjectNode exec(Principal caller, Sandbox sandbox, JsonNode args, McpCall call) {
        String input = McpJson.string(args, "stdin");
        boolean background = args.path("background").asBoolean(false);
        int seconds = args.path("timeout_seconds").asInt(background ? 0 : DEFAULT_SECONDS);
        CommandSpec spec = CommandSpec.of(
                        "/bin/sh", "-c", SHELL, args.path("command").asString())
                .withEnv(SandboxTools.strings(args.path("env")))
                .withWorkdir(McpJson.string(args, "workdir"))
                .withUser(McpJson.string(args, "user"))
                .withStdin(input != null)
                .withDetached(background)
                .withTimeout(seconds == 0 ? null : Duration.ofSeconds(seconds));
        try (Command command = sandbox.exec(spec)) {
            CompletableFuture<Boolean> fed =
                    input == null ? CompletableFuture.completedFuture(true) : Futures.start(() -> feed(command, input));
            try {
                if (background) {
                    call.await(fed, Duration.ofSeconds(DEFAULT_SECONDS));
                    return SandboxTools.facts(McpJson.object().put("pid", command.pid()));
                }
                return call.await(
                        Futures.start(() -> collect(caller, command, seconds, call)),
                        Duration.ofSeconds(seconds + 60L));
            } catch (McpCall.Cancelled e) {
                command.signal(SIGKILL);
                throw e;
            } catch (TimeoutException e) {
                command.signal(SIGKILL);
                return Messages.toolError("The command took neither its input nor its deadline, and was killed.");
            }
        }
    }

    private static boolean feed(Command command, String input) {
        try (OutputStream stdin = command.stdin()) {
            stdin.write(input.getBytes(UTF_8));
            return true;
        } catch (IOException | GloveboxException endedBeforeReadingAll) {
            return false;
        }
    }

    private ObjectNode collect(Principal caller, Command command, int seconds, McpCall call) {
        OutputBuffer stdout = new OutputBuffer(call.charge());
        OutputBuffer stderr = new OutputBuffer(call.charge());
        while (true) {
            switch (command.next()) {
                case CommandEvent.Stdout chunk -> stdout.write(chunk.bytes());
                case CommandEvent.Stderr chunk -> stderr.write(chunk.bytes());
                case CommandEvent.Skipped _, CommandEvent.Idle _ -> {}
                case CommandEvent.Ended(Exit exit) -> {
                    String advice = exit.reason() == Exit.Reason.TIMED_OUT
                            ? " The limit was %d s. Raise timeout_seconds, or set background and use process_poll."
                                    .formatted(seconds)
                            : "";
                    String text = describe(exit)
                            + advice
                            + section("stdout", outputs.show(caller, stdout))
                            + section("stderr", outputs.show(caller, stderr));
                    return exit.code() == 0 ? Messages.toolText(text) : Messages.toolError(text);
                }
            }
        }
    }

    /** Shows what a background command has written since an offset, and whether it has ended. */
    ObjectNode poll(Principal caller, Sandbox sandbox, JsonNode args, McpCall call) {
        int pid = args.path("pid").asInt();
        long offset = args.path("offset").asLong(0);
        int seconds = args.path("wait_seconds").asInt(0);
        if (seconds > 0) {
            try (Command command = sandbox.attach(pid, Replay.NEW)) {
                call.await(
                        Futures.start(() -> read(command, Long.MAX_VALUE, new OutputBuffer(call.charge()))),
                        Duration.ofSeconds(seconds));
            } catch (TimeoutException stillRunning) {
                call.checkWanted();
            }
        }
        OutputBuffer output = new OutputBuffer(call.charge());
        try (Command command = sandbox.attach(pid, Replay.KEPT)) {
            String state = call.await(Futures.start(() -> read(command, offset, output)), Duration.ofMinutes(1));
            return Messages.toolText(state + section("output", outputs.show(caller, output)));
        } catch (TimeoutException e) {
            return Messages.toolError("The sandbox did not hand over the output in time. Try again.");
        }
    }

    /** Reads until the command ends or is idle, and returns its state in words. */
    private static String read(Command command, long offset, OutputBuffer output) {
        long position = 0;
        while (true) {
            byte[] bytes = new byte[0];
            switch (command.next()) {
                case CommandEvent.Stdout chunk -> bytes = chunk.bytes();
                case CommandEvent.Stderr chunk -> bytes = chunk.bytes();
                case CommandEvent.Skipped(long count) -> {
                    position += count;
                    if (position > offset) {
                        output.write("[Older output is no longer kept.]\n".getBytes(UTF_8));
                    }
                }
                case CommandEvent.Idle _ -> {
                    return "Still running. For what comes next, poll with offset %d.".formatted(position);
                }
                case CommandEvent.Ended(Exit exit) -> {
                    return describe(exit);
                }
            }
            int known = Math.clamp(offset - position, 0, bytes.length);
            output.write(bytes, known, bytes.length - known);
            position += bytes.length;
        }
    }

    ObjectNode kill(Sandbox sandbox, JsonNode args) {
        int signal = args.path("signal").asInt(SIGKILL);
        sandbox.signal(args.path("pid").asInt(), signal);
        return Messages.toolText("Sent signal %d to the command and all that it started.".formatted(signal));
    }

    private static String describe(Exit exit) {
        String reason = switch (exit.reason()) {
            case EXITED -> "";
            case SIGNALLED -> " (ended by a signal)";
            case TIMED_OUT -> " (killed at its time limit)";
            case OUT_OF_MEMORY -> " (a process was killed: the sandbox ran out of memory)";
        };
        return "Exit code %d%s.".formatted(exit.code(), reason);
    }

    private static String section(String title, String text) {
        return text.isEmpty() ? "" : "\n--- " + title + " ---\n" + text;
    }
}
