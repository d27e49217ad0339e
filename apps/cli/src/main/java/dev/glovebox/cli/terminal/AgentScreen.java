package dev.glovebox.cli.terminal;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Replay;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import java.io.IOException;
import java.util.Optional;

/**
 * A coding agent on this process's terminal. It is a detached command, so it outlives the terminal and this process.
 * Each method gives how the agent ended, or nothing if it runs on, and closes standard input.
 */
public final class AgentScreen {
    private final Glovebox glovebox;
    private final Sandbox sandbox;
    private final String name;

    public AgentScreen(Glovebox glovebox, Sandbox sandbox, String name) {
        this.glovebox = glovebox;
        this.sandbox = sandbox;
        this.name = name;
    }

    public static void requireTerminal() {
        if (!Tty.isInput() || !Tty.isOutput()) {
            throw Errors.invalid("An agent's screen needs a terminal. To run it without one, give it a --task.");
        }
    }

    public Optional<Exit> start(CommandSpec spec) throws IOException {
        try (FullScreen screen = open()) {
            Output.note("Ctrl-] shows approvals, and Ctrl-] then d detaches.");
            return follow(screen, sandbox.start(Foreground.fitted(spec.withStdin(true), screen.programSize())), false);
        }
    }

    /** Takes the agent over from any other terminal that shows it. */
    public Optional<Exit> attach(int pid) throws IOException {
        try (FullScreen screen = open()) {
            return follow(screen, pid, true);
        }
    }

    private FullScreen open() throws IOException {
        requireTerminal();
        return new FullScreen(glovebox, sandbox, Tty.open().orElseThrow(), true);
    }

    private Optional<Exit> follow(FullScreen screen, int pid, boolean replays) throws IOException {
        String again = "`glovebox agent --name %s` attaches again.".formatted(name);
        try (Command command = sandbox.attach(pid, Replay.TERMINAL)) {
            Optional<Exit> exit = screen.run(command, replays);
            if (exit.isEmpty()) {
                Output.note("Detached. The agent runs on, and " + again);
            }
            return exit;
        } catch (GloveboxException e) {
            if (e.code() == ErrorCode.CONFLICT) {
                Output.note("Detached, since another terminal has attached. The agent runs on, and " + again);
                return Optional.empty();
            } else if (e.code() == ErrorCode.DAEMON_UNREACHABLE || e.code() == ErrorCode.SANDBOX_PAUSED) {
                throw new GloveboxException(e.code(), e.getMessage() + "\nThe agent has not ended, and " + again, e);
            }
            throw e;
        }
    }
}
