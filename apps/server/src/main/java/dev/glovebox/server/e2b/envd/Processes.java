package dev.glovebox.server.e2b.envd;

import com.google.common.base.Strings;
import com.google.common.util.concurrent.Striped;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.TerminalSize;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.budget.KeyedCache;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.server.http.CommandStreams;
import dev.glovebox.server.http.HeartbeatStream;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** E2B's process service: commands and terminals. */
final class Processes {
    private static final Map<String, Integer> SIGNALS =
            Map.of("SIGNAL_SIGKILL", 9, "9", 9, "SIGNAL_SIGTERM", 15, "15", 15);
    private static final List<String> SHELL = List.of("/bin/bash", "-l", "-c");
    private static final List<String> TERMINAL = List.of("/bin/bash", "-i", "-l");
    private static final Object KEEPALIVE = event("keepalive", Rpc.EMPTY);

    private record Config(
            @Nullable String cmd,
            List<String> args,
            Map<String, String> envs,
            @Nullable String cwd) {}

    private record Start(
            @Nullable Config process,
            @Nullable Pty pty,
            @Nullable Boolean stdin,
            @Nullable String tag) {}

    /** Any request about a command that was started earlier. */
    record Order(
            @Nullable Selector process,
            @Nullable Input input,
            @Nullable Object signal,
            @Nullable Pty pty) {}

    record Selector(@Nullable Integer pid, @Nullable String tag) {}

    @SuppressWarnings("ArrayRecordComponent") // Read once.
    record Input(byte @Nullable [] stdin, byte @Nullable [] pty) {}

    record Pty(@Nullable Size size) {
        TerminalSize toSize() {
            return size == null
                    ? new TerminalSize(80, 24)
                    : new TerminalSize(
                            Objects.requireNonNullElse(size.cols, 80), Objects.requireNonNullElse(size.rows, 24));
        }
    }

    record Size(@Nullable Integer cols, @Nullable Integer rows) {}

    private record InputEvent(
            @Nullable Order start, @Nullable Order data) {}

    private record Listed(
            int pid, @Nullable String tag, @Nullable Config config) {}

    private record Key(String sandbox, int pid) {}

    /** Each command's start request, which the guest does not keep. After a restart, and in a fork, it is guessed. */
    private final KeyedCache<Key, Start> started;

    /** One attachment to each command that has been sent input, so that what several calls send stays in order. */
    private final Map<Key, Command> inputs = new ConcurrentHashMap<>();

    private final Striped<Lock> attaching = Striped.lazyWeakLock(1 << 16);

    Processes(Ledger ledger) {
        started = new KeyedCache<>(ledger.budgets(), Sizes.MIB, 4 * Sizes.MIB);
        ledger.keys().onRevoke(started::forget);
    }

    void start(Rpc rpc) throws IOException {
        Start start = rpc.only(Start.class);
        Config config = start.process;
        if (config == null || config.cmd == null) {
            throw Errors.invalid("The request needs 'process.cmd'.");
        }
        var spec = new CommandSpec(
                Stream.concat(Stream.of(config.cmd), config.args.stream()).toList(),
                rpc.target().env(config.envs),
                workdir(rpc, Strings.nullToEmpty(config.cwd)),
                rpc.user(),
                takesInput(start),
                start.pty == null ? null : start.pty.toSize(),
                false,
                rpc.timeout());
        try (Command command = exec(rpc.sandbox(), spec)) {
            long heap = 512 + 2L * start.toString().length() + 64L * (config.args.size() + config.envs.size());
            var _ = started.put(rpc.sandbox().caller(), new Key(rpc.sandbox().id(), command.pid()), start, heap);
            relay(rpc, command, start.pty != null, true);
        }
    }

    private static boolean takesInput(Start start) {
        return start.pty != null || !Boolean.FALSE.equals(start.stdin);
    }

    /** A command of another user starts in that user's home, and a relative path is resolved from there. */
    private static @Nullable String workdir(Rpc rpc, String cwd) {
        String user = rpc.user();
        if (cwd.startsWith("/")) {
            return cwd;
        }
        if (cwd.isEmpty() && (user == null || user.equals(rpc.sandbox().info().user()))) {
            return null;
        }
        try {
            return Filesystem.of(rpc).files().stat(cwd.isEmpty() ? "~" : cwd).path();
        } catch (GloveboxException e) {
            if (cwd.isEmpty() && e.code() == ErrorCode.FILE_NOT_FOUND) {
                return "/";
            }
            throw aboutWorkdir(e);
        }
    }

    private static Command exec(Sandbox sandbox, CommandSpec spec) {
        try {
            return sandbox.exec(spec);
        } catch (GloveboxException e) {
            throw aboutWorkdir(e);
        }
    }

    private static GloveboxException aboutWorkdir(GloveboxException error) {
        return error.code() == ErrorCode.FILE_NOT_FOUND
                ? Errors.invalid("The cwd does not exist. %s", error.getMessage())
                : error;
    }

    void connect(Rpc rpc) throws IOException {
        Sandbox sandbox = rpc.sandbox();
        ProcessInfo process = find(sandbox, rpc.only(Order.class), false);
        try (Command command = sandbox.attach(process.pid(), Replay.NEW)) {
            relay(rpc, command, startOf(sandbox, process).map(Start::pty).isPresent(), false);
        }
    }

    private static void relay(Rpc rpc, Command command, boolean terminal, boolean isStarter) throws IOException {
        try (HeartbeatStream stream = rpc.beginStream(KEEPALIVE, command::close)) {
            stream.send(Rpc.frame(event("start", Map.of("pid", command.pid()))));
            while (true) {
                switch (command.next()) {
                    case CommandEvent.Stdout(byte[] bytes) ->
                        stream.send(Rpc.frame(event("data", Map.of(terminal ? "pty" : "stdout", bytes))));
                    case CommandEvent.Stderr(byte[] bytes) ->
                        stream.send(Rpc.frame(event("data", Map.of("stderr", bytes))));
                    case CommandEvent.Skipped _, CommandEvent.Idle _ -> {}
                    case CommandEvent.Ended(Exit exit) -> {
                        if (exit.reason() == Exit.Reason.TIMED_OUT && isStarter) {
                            throw Rpc.timedOut();
                        }
                        stream.send(Rpc.frame(event("end", EndEvent.of(exit))));
                        return;
                    }
                }
            }
        }
    }

    private static Object event(String name, Object value) {
        return Map.of("event", Map.of(name, value));
    }

    Object list(Sandbox sandbox) {
        return Map.of(
                "processes",
                sandbox.processes().stream()
                        .filter(process -> process.exit() == null)
                        .flatMap(
                                process -> startOf(sandbox, process)
                                        .map(start -> new Listed(process.pid(), start.tag, start.process))
                                        .stream())
                        .toList());
    }

    /** Empty for a command that was not started through this API. */
    private Optional<Start> startOf(Sandbox sandbox, ProcessInfo process) {
        Start known = started.get(sandbox.caller(), new Key(sandbox.id(), process.pid()));
        List<String> argv = process.argv();
        boolean terminal = argv.equals(TERMINAL);
        if (known != null || !(terminal || Collections.indexOfSubList(argv, SHELL) == 0)) {
            return Optional.ofNullable(known);
        }
        var config = new Config(argv.getFirst(), argv.subList(1, argv.size()), Map.of(), null);
        return Optional.of(new Start(config, terminal ? new Pty(null) : null, null, null));
    }

    private ProcessInfo find(Sandbox sandbox, Order order, boolean running) {
        Selector wanted = order.process;
        if (wanted == null || (wanted.pid == null && wanted.tag == null)) {
            throw Errors.invalid("The request needs 'process.pid' or 'process.tag'.");
        }
        return sandbox.processes().reversed().stream()
                .filter(process -> !running || process.exit() == null)
                .filter(process -> wanted.pid != null
                        ? wanted.pid == process.pid()
                        : startOf(sandbox, process).map(Start::tag).equals(Optional.ofNullable(wanted.tag)))
                .findFirst()
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.PROCESS_NOT_FOUND,
                        wanted.pid != null
                                ? "process with pid %d not found".formatted(wanted.pid)
                                : "process with this tag not found"));
    }

    Object signal(Rpc rpc, Order order) {
        Integer number = SIGNALS.get(String.valueOf(order.signal));
        if (number == null) {
            throw Errors.invalid("'signal' must be SIGNAL_SIGKILL or SIGNAL_SIGTERM.");
        }
        rpc.sandbox().signal(find(rpc.sandbox(), order, true).pid(), number);
        return Rpc.EMPTY;
    }

    Object resize(Rpc rpc, Order order) {
        Command command = input(rpc.sandbox(), order);
        if (order.pty != null) {
            command.resize(order.pty.toSize());
        }
        return Rpc.EMPTY;
    }

    Object sendInput(Rpc rpc, Order order) {
        write(input(rpc.sandbox(), order), order.input);
        return Rpc.EMPTY;
    }

    void streamInput(Rpc rpc) throws IOException {
        Command command = null;
        long fixed = rpc.charge().amount();
        for (InputEvent event; (event = rpc.next(InputEvent.class)) != null; ) {
            if (event.start != null) {
                command = input(rpc.sandbox(), event.start);
            } else if (event.data != null) {
                if (command == null) {
                    throw Errors.invalid("The first message must be 'start'.");
                }
                write(command, event.data.input);
            }
            rpc.charge().release(rpc.charge().amount() - fixed);
        }
        rpc.exchange().out.write(Rpc.frame(Rpc.EMPTY));
    }

    Object closeStdin(Rpc rpc, Order order) throws IOException {
        input(rpc.sandbox(), order).stdin().close();
        return Rpc.EMPTY;
    }

    private static void write(Command command, @Nullable Input input) {
        byte[] bytes = input == null ? null : input.stdin != null ? input.stdin : input.pty;
        if (bytes == null) {
            throw Errors.invalid("The request needs 'input.stdin' or 'input.pty'.");
        }
        synchronized (command) {
            CommandStreams.write(command, bytes, bytes.length);
        }
    }

    private Command input(Sandbox sandbox, Order order) {
        ProcessInfo process = find(sandbox, order, true);
        if (!startOf(sandbox, process).map(Processes::takesInput).orElse(true)) {
            throw Errors.conflict("The command takes no input. Start it with 'stdin: true'.");
        }
        var key = new Key(sandbox.id(), process.pid());
        Lock lock = attaching.get(key);
        lock.lock();
        try {
            Command known = inputs.get(key);
            if (known != null) {
                return known;
            }
            Command command = sandbox.attach(process.pid(), Replay.NEW);
            inputs.put(key, command);
            CommandStreams.discardOutput(command, () -> {
                inputs.remove(key, command); // After a pause, the next input attaches anew.
                command.close();
            });
            return command;
        } finally {
            lock.unlock();
        }
    }
}
