package dev.glovebox.channel;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.TerminalSize;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** One reader of a command. The stream carries its input one way, and its events the other. */
final class GuestCommand implements Command {
    private final Guest guest;
    private final AgentRequest request;
    private final int pid;
    private final boolean outlastsIdle;
    private final OutputStream stdin;
    private @Nullable CommandEvent last;

    GuestCommand(Guest guest, AgentRequest request, boolean outlastsIdle) {
        this.outlastsIdle = outlastsIdle;
        this.guest = guest;
        this.request = request;
        this.pid = request.begin(started -> started.accepted().u32());
        this.stdin = new GuestSocket(request.stream()).output();
    }

    @Override
    public int pid() {
        return pid;
    }

    @Override
    public CommandEvent next() {
        if (last != null) {
            return last;
        }
        AgentReply reply = request.next();
        return switch (reply.tag) {
            case WireFormat.BYTES -> new CommandEvent.Stdout(reply.payload());
            case WireFormat.STDERR -> new CommandEvent.Stderr(reply.payload());
            case WireFormat.SKIPPED -> new CommandEvent.Skipped(reply.u64());
            case WireFormat.IDLE -> outlastsIdle ? new CommandEvent.Idle() : finish(new CommandEvent.Idle());
            case WireFormat.EXIT -> finish(new CommandEvent.Ended(reply.exit()));
            default -> throw AgentReply.malformed();
        };
    }

    @Override
    public OutputStream stdin() {
        return stdin;
    }

    @Override
    public void signal(int number) {
        guest.signal(pid, number);
    }

    @Override
    public void resize(TerminalSize size) {
        guest.resize(pid, size);
    }

    @Override
    public void close() {
        request.close();
    }

    private CommandEvent finish(CommandEvent event) {
        last = event;
        close();
        return event;
    }
}
