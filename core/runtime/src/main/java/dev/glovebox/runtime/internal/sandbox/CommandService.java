package dev.glovebox.runtime.internal.sandbox;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.api.TerminalSize;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.lifecycle.Deadlines;
import dev.glovebox.runtime.internal.lifecycle.Ending;
import dev.glovebox.runtime.internal.lifecycle.GuestLease;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.Runs;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.Schedule;
import dev.glovebox.runtime.internal.machine.ProcessDefaults;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs commands in guests. The host's deadline decides whether a command timed out, whatever the guest reports. */
public record CommandService(Lifecycle lifecycle, Deadlines deadlines, RuntimeAudit audit) {
    private static final Pattern PLAIN_WORD = Pattern.compile("[\\w@%+=:,./-]+");

    public Command exec(SandboxEntry entry, Principal caller, CommandSpec spec) {
        return exec(entry, caller, spec, null);
    }

    /** {@code ssh} is the number of the SSH session that the command belongs to. */
    public Command exec(SandboxEntry entry, Principal caller, CommandSpec spec, @Nullable Long ssh) {
        Duration timeout = spec.timeout();
        Schedule.checkTimeout("command", timeout);
        return lifecycle.lease(entry, caller).handOver(lease -> {
            ProcessDefaults as = lease.defaults().overriddenBy(spec.user(), spec.workdir(), spec.env());
            Runs.Run run = lifecycle
                    .runs()
                    .begin(
                            caller,
                            RuntimeAudit.event(caller, Runs.COMMAND, entry.id(), commandLine(spec.argv()))
                                    .detail("user", as.user())
                                    .detail("workdir", as.workdir())
                                    .detail("ssh", ssh));
            entry.activity().markCommandRun();
            Command command;
            try {
                command = lease.guest().start(as.applyTo(spec));
            } catch (RuntimeException e) {
                run.end(Ending.ofFailedStart(e));
                throw e;
            }
            run.started(command.pid(), spec.detached());
            if (timeout != null) {
                deadlines.set(entry.id(), command.pid(), timeout);
                if (spec.detached()) {
                    deadlines.store(entry.id());
                }
            }
            return new TimedCommand(command, lease, entry.id(), deadlines, run);
        });
    }

    /** The arguments as a shell would need them, so that the audit trail shows where each one ends. */
    private static String commandLine(List<String> argv) {
        return argv.stream()
                .map(word -> PLAIN_WORD.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }

    public Command attach(SandboxEntry entry, Principal caller, int pid, Replay replay) {
        GuestLease lease = lifecycle.lease(entry, caller);
        return lease.handOver(
                _ -> new TimedCommand(lease.guest().attach(pid, replay), lease, entry.id(), deadlines, null));
    }

    public List<ProcessInfo> processes(SandboxEntry entry, Principal caller) {
        try (GuestLease lease = lifecycle.lease(entry, caller)) {
            return lease.guest().processes().stream()
                    .map(each -> deadlines.hasPassed(entry.id(), each.pid())
                            ? new ProcessInfo(each.pid(), each.argv(), each.user(), each.startedAt(), Exit.TIMED_OUT)
                            : each)
                    .toList();
        }
    }

    /** Only the reader that started a command has its run. A later one cannot tell how long ago it ended. */
    private record TimedCommand(
            Command command, GuestLease lease, String sandbox, Deadlines deadlines, Runs.@Nullable Run run)
            implements Command {
        @Override
        public int pid() {
            return command.pid();
        }

        @Override
        public CommandEvent next() {
            CommandEvent event;
            try {
                event = command.next();
            } catch (GloveboxException e) {
                leave();
                if (e.code() == ErrorCode.SANDBOX_LOST && deadlines.hasPassed(sandbox, pid())) {
                    return new CommandEvent.Ended(Exit.TIMED_OUT);
                }
                throw e;
            }
            if (event instanceof CommandEvent.Ended(Exit exit)) {
                lease.close();
                if (deadlines.hasPassed(sandbox, pid())) {
                    event = new CommandEvent.Ended(Exit.TIMED_OUT);
                } else {
                    deadlines.cancel(sandbox, pid());
                }
                if (run != null) {
                    run.end(Ending.of(exit));
                }
            }
            return event;
        }

        private void leave() {
            if (run != null) {
                run.leave();
            }
            lease.close();
        }

        @Override
        public OutputStream stdin() {
            return command.stdin();
        }

        @Override
        public void signal(int number) {
            command.signal(number);
        }

        @Override
        public void resize(TerminalSize size) {
            command.resize(size);
        }

        @Override
        public void close() {
            command.close();
            leave();
        }
    }
}
