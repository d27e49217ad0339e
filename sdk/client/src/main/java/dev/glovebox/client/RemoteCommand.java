package dev.glovebox.client;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.Exit;
import dev.glovebox.api.TerminalSize;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** A command whose events come over one connection. Its input and signals are calls of their own. */
final class RemoteCommand implements Command {
    private final Sandbox sandbox;
    private final Events events;
    private final int pid;
    private final boolean outlastsIdle;
    private final OutputStream stdin;
    private @Nullable CommandEvent last;

    private RemoteCommand(Sandbox sandbox, Events events, int pid, boolean outlastsIdle) {
        this.outlastsIdle = outlastsIdle;
        this.sandbox = sandbox;
        this.events = events;
        this.pid = pid;
        this.stdin = new RemoteInput(() -> sandbox.http.post("/sandboxes/{}/commands/{}/stdin", sandbox.id(), pid));
    }

    static Command open(Sandbox sandbox, ApiRequest request) {
        return open(sandbox, request, false);
    }

    static Command open(Sandbox sandbox, ApiRequest request, boolean outlastsIdle) {
        Events events = request.events();
        try {
            events.expect();
            return new RemoteCommand(sandbox, events, events.value(Integer.class), outlastsIdle);
        } catch (RuntimeException e) {
            events.close();
            throw e;
        }
    }

    @Override
    public int pid() {
        return pid;
    }

    @Override
    public CommandEvent next() {
        while (last == null) {
            switch (events.expect()) {
                case "stdout" -> {
                    return new CommandEvent.Stdout(events.value(byte[].class));
                }
                case "stderr" -> {
                    return new CommandEvent.Stderr(events.value(byte[].class));
                }
                case "skipped" -> {
                    return new CommandEvent.Skipped(events.value(Long.class));
                }
                case "idle" -> {
                    if (outlastsIdle) {
                        return new CommandEvent.Idle();
                    }
                    finish(new CommandEvent.Idle());
                }
                case "ended" -> finish(new CommandEvent.Ended(events.value(Exit.class)));
                default -> {} // A later daemon may send more kinds of event.
            }
        }
        return last;
    }

    private void finish(CommandEvent event) {
        last = event;
        events.next(); // Reaching the end frees the connection for the next call.
    }

    @Override
    public OutputStream stdin() {
        return stdin;
    }

    @Override
    public void signal(int number) {
        sandbox.signal(pid, number);
    }

    @Override
    public void resize(TerminalSize size) {
        sandbox.http
                .put("/sandboxes/{}/commands/{}/terminal", sandbox.id(), pid)
                .json(size)
                .send();
    }

    @Override
    public void close() {
        events.close();
    }
}
