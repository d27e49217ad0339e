package dev.glovebox.server.api;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.api.TerminalSize;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.runtime.SshSessions;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.CommandStreams;
import dev.glovebox.server.http.EventStream;
import dev.glovebox.server.http.RouteCall;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Commands. Output is one long answer. Input, signals and resizes are separate calls, which any HTTP client can make.
 */
final class CommandRoutes {
    private static final String COMMANDS = "/sandboxes/{id}/commands";
    private static final int SIGHUP = 1;
    private static final int CHUNK = 64 * 1024;
    private static final Map<String, Class<?>> EVENTS = Map.of(
            "pid", Integer.class,
            "stdout", byte[].class,
            "stderr", byte[].class,
            "skipped", Long.class,
            "idle", Boolean.class,
            "ended", Exit.class);

    private record Key(String sandbox, int pid) {}

    private interface Use {
        void on(Command command) throws IOException;
    }

    private final Sandboxes sandboxes;
    private final SshSessions ssh;

    /** Commands that are still read by the call that started them, or as a terminal. Input reuses that attachment. */
    private final Map<Key, Command> followed = new ConcurrentHashMap<>();

    CommandRoutes(Sandboxes sandboxes, SshSessions ssh) {
        this.ssh = ssh;
        this.sandboxes = sandboxes;
    }

    void declare(Routes routes) {
        routes.post(COMMANDS, Access.AGENT, "Start a command and, unless it is detached, follow it")
                .query("hangup", "true: if the caller goes first, the command gets SIGHUP. Otherwise it runs on.")
                .query("ssh", "The number of the caller's SSH session that the command belongs to.")
                .body(CommandSpec.class)
                .streams(EVENTS, this::exec);
        routes.get(COMMANDS, Access.AGENT, "List the commands that run or have ended lately")
                .returnsList(ProcessInfo.class, call -> call.sandbox(sandboxes).processes());
        routes.get(COMMANDS + "/{pid}/output", Access.AGENT, "Read an earlier command's output")
                .query(
                        "replay",
                        "all (unless set): what is kept and what follows. kept or new: only that. terminal: as all, for the one reader that shows its terminal.")
                .streams(EVENTS, this::attach);
        routes.post(COMMANDS + "/{pid}/stdin", Access.AGENT, "Write to a command's input")
                .query("close", "true: end the input after these bytes.")
                .upload(Wire.BYTES)
                .returnsNothing(call -> use(call, command -> feed(call, command)));
        routes.put(COMMANDS + "/{pid}/terminal", Access.AGENT, "Resize a command's terminal")
                .body(TerminalSize.class)
                .returnsNothing(call -> use(call, command -> command.resize(call.body(TerminalSize.class))));
        routes.post(COMMANDS + "/{pid}/signal", Access.AGENT, "Signal a command and all that it started")
                .body(Wire.Signal.class)
                .returnsNothing(call -> call.sandbox(sandboxes)
                        .signal(
                                call.pathNumber("pid"),
                                call.body(Wire.Signal.class).number()));
    }

    private void exec(RouteCall call, EventStream events) throws IOException {
        CommandSpec spec = call.body(CommandSpec.class);
        boolean hangup = call.flag("hangup");
        Sandbox sandbox = call.sandbox(sandboxes);
        String session = call.query("ssh");
        try (Command command = session == null
                ? sandbox.exec(spec)
                : ssh.get(sandbox, SshRoutes.number(session)).exec(spec)) {
            if (spec.detached()) {
                events.send("pid", command.pid());
                return;
            }
            var key = new Key(sandbox.id(), command.pid());
            followed.put(key, command);
            try {
                events.whenGone(() -> abandon(command, hangup));
                relay(command, events, false);
            } finally {
                followed.remove(key, command);
            }
        }
    }

    private static void abandon(Command command, boolean hangup) {
        try (command) {
            if (hangup) {
                command.signal(SIGHUP);
            }
        } catch (GloveboxException e) {
            // The command or its sandbox has ended too, so there is nothing to signal.
        }
    }

    private void attach(RouteCall call, EventStream events) throws IOException {
        Replay replay = call.choice("replay", Replay.class).orElse(Replay.ALL);
        Sandbox sandbox = call.sandbox(sandboxes);
        try (Command command = sandbox.attach(call.pathNumber("pid"), replay)) {
            var key = new Key(sandbox.id(), command.pid());
            if (replay == Replay.TERMINAL) {
                followed.put(key, command);
            }
            try {
                events.whenGone(command::close);
                relay(command, events, replay == Replay.TERMINAL);
            } finally {
                followed.remove(key, command);
            }
        }
    }

    private static void relay(Command command, EventStream events, boolean outlastsIdle) throws IOException {
        events.send("pid", command.pid());
        while (true) {
            switch (command.next()) {
                case CommandEvent.Stdout(byte[] bytes) -> events.send("stdout", bytes);
                case CommandEvent.Stderr(byte[] bytes) -> events.send("stderr", bytes);
                case CommandEvent.Skipped(long bytes) -> events.send("skipped", bytes);
                case CommandEvent.Idle() -> {
                    events.send("idle", true);
                    if (!outlastsIdle) {
                        return;
                    }
                }
                case CommandEvent.Ended(Exit exit) -> {
                    events.whenGone(() -> {});
                    events.send("ended", exit);
                    return;
                }
            }
        }
    }

    private void use(RouteCall call, Use use) throws IOException {
        Sandbox sandbox = call.sandbox(sandboxes);
        int pid = call.pathNumber("pid");
        Command known = followed.get(new Key(sandbox.id(), pid));
        if (known != null) {
            use.on(known);
            return;
        }
        try (Command command = sandbox.attach(pid, Replay.NEW)) {
            CommandStreams.discardOutput(command, () -> {});
            use.on(command);
        }
    }

    private static void feed(RouteCall call, Command command) throws IOException {
        boolean close = call.flag("close");
        InputStream body = call.upload();
        byte[] chunk = new byte[CHUNK];
        for (int count = body.read(chunk); count >= 0; count = body.read(chunk)) {
            CommandStreams.write(command, chunk, count);
        }
        if (close) {
            command.stdin().close();
        }
    }
}
