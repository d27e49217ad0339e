package dev.glovebox.runtime;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.TerminalSize;
import java.io.OutputStream;

/** A command whose end is judged by the host's deadline, whatever the guest reports. */
final class TimedCommand implements Command {
    private final Command command;
    private final Call call;
    private final String sandbox;
    private final Deadlines deadlines;

    TimedCommand(Command command, Call call, String sandbox, Deadlines deadlines) {
        this.command = command;
        this.call = call;
        this.sandbox = sandbox;
        this.deadlines = deadlines;
    }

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
            call.close();
            if (e.code() == ErrorCode.SANDBOX_LOST && deadlines.hasPassed(sandbox, pid())) {
                return new CommandEvent.Ended(Exit.TIMED_OUT);
            }
            throw e;
        }
        if (event instanceof CommandEvent.Ended) {
            call.close();
            if (deadlines.hasPassed(sandbox, pid())) {
                return new CommandEvent.Ended(Exit.TIMED_OUT);
            }
            deadlines.cancel(sandbox, pid());
        }
        return event;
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
        call.close();
    }
}
