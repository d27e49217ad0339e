package dev.glovebox.cli.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.TerminalSize;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.sshd.common.SshConstants;
import org.apache.sshd.common.channel.RequestHandler.Result;
import org.apache.sshd.common.util.buffer.Buffer;
import org.apache.sshd.server.Signal;
import org.jspecify.annotations.Nullable;

/**
 * A shell, a command or SFTP, as one command of the guest. A request that is not named here is refused, and so the
 * client's agent, its X11 display and its variables stay out.
 */
final class CommandChannel extends GuestChannel {
    /** Where Debian, Alpine and Fedora keep sftp-server. */
    private static final String SFTP_PATH = "/usr/lib/openssh:/usr/lib/ssh:/usr/libexec/openssh:/usr/libexec";

    /** The programs that a client runs in the guest, and their Debian packages. */
    private static final Map<String, String> PACKAGES =
            Map.of("sftp-server", "openssh-sftp-server", "scp", "openssh-client", "rsync", "rsync");

    private static final int NOT_FOUND = 127;
    private static final int SSH_FAILED = 255;
    private static final int HANG_UP_SECONDS = 5;

    private final CompletableFuture<Command> started = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final AtomicBoolean hungUp = new AtomicBoolean();
    private volatile boolean outputUnwanted;
    private volatile @Nullable GloveboxException inputFailure;

    // Only the connection's thread uses these.
    private final Map<String, String> env = new HashMap<>();
    private @Nullable TerminalSize terminal;
    private boolean asked;
    private CompletableFuture<Command> lastControl = started;

    CommandChannel(SandboxLogin login) {
        super(login);
    }

    @Override
    protected Result handleInternalRequest(String request, boolean wantReply, Buffer buffer) throws IOException {
        switch (request) {
            case "pty-req" -> {
                String kind = buffer.getString();
                if (kind.matches("[\\w.+-]{1,64}")) {
                    env.put("TERM", kind);
                }
                terminal = size(buffer);
            }
            case "window-change" -> {
                TerminalSize size = size(buffer);
                control(command -> command.resize(size));
            }
            case "signal" -> {
                Signal signal = Signal.get(buffer.getString());
                if (signal == null) {
                    return Result.ReplyFailure;
                }
                control(command -> command.signal(signal.getNumeric()));
            }
            case "eow@openssh.com" -> outputUnwanted = true;
            case "shell", "exec", "subsystem" -> {
                String line = request.equals("shell") ? "" : buffer.getString();
                if (asked || (request.equals("subsystem") && !line.equals("sftp"))) {
                    return Result.ReplyFailure;
                }
                asked = true;
                sendResponse(buffer, request, Result.ReplySuccess, wantReply); // Before any output.
                start(request, line);
                return Result.Replied;
            }
            default -> {
                return Result.ReplyFailure;
            }
        }
        return Result.ReplySuccess;
    }

    /** A client that has no terminal of its own sends zeros. */
    private static TerminalSize size(Buffer buffer) {
        int columns = buffer.getInt();
        int rows = buffer.getInt();
        return new TerminalSize(columns > 0 ? columns : 80, rows > 0 ? rows : 24);
    }

    /** Runs once the command has started, and after the earlier calls. */
    private void control(Consumer<Command> call) {
        lastControl = lastControl.thenApplyAsync(
                command -> {
                    try {
                        call.accept(command);
                    } catch (GloveboxException _) {
                        // The command or the daemon has ended, which the stream of output reports.
                    }
                    return command;
                },
                GuestChannel::inBackground);
    }

    private @Nullable String user() {
        String name = getSession().getUsername();
        return name.equals(SandboxLogin.OWN_USER) ? null : name;
    }

    private void start(String request, String line) {
        TerminalSize size = terminal;
        Map<String, String> variables = new HashMap<>(env);
        Supplier<CommandSpec> spec = () -> {
            CommandSpec program;
            if (request.equals("subsystem")) {
                variables.put("PATH", SFTP_PATH);
                program = CommandSpec.of("sftp-server");
            } else {
                String shell = login.shell(user());
                variables.put("SHELL", shell);
                program = request.equals("shell") ? CommandSpec.of(shell, "-l") : CommandSpec.of(shell, "-c", line);
            }
            return program.withEnv(variables).withUser(user()).withStdin(true).withTerminal(size);
        };
        String program = request.equals("subsystem") ? "sftp-server" : line.split(" ", 2)[0];
        login.running.add(this);
        inBackground(() -> {
            try {
                run(spec, program, size == null ? "\n" : "\r\n");
            } catch (IOException _) {
                // The client has gone.
            } finally {
                ended.complete(true);
                login.running.remove(this);
                close(false);
            }
        });
    }

    private void run(Supplier<CommandSpec> spec, String program, String newline) throws IOException {
        OutputStream stderr = toClient(SshConstants.SSH_MSG_CHANNEL_EXTENDED_DATA);
        int code;
        String note = null;
        try (Command command = login.session().exec(spec.get())) {
            started.complete(command);
            inBackground(() -> feed(command));
            Exit exit = relay(command, stderr);
            code = exit.code();
            if (exit.reason() == Exit.Reason.OUT_OF_MEMORY) {
                note = "A process of the command ran out of memory. A larger --memory gives a sandbox more.";
            }
        } catch (GloveboxException e) {
            GloveboxException cause = Objects.requireNonNullElse(inputFailure, e);
            code = cause.code() == ErrorCode.COMMAND_NOT_FOUND ? NOT_FOUND : SSH_FAILED;
            note = cause.getMessage();
        }
        ended.complete(true);
        if (code == NOT_FOUND && PACKAGES.containsKey(program)) {
            note = "The sandbox has no %s. Install the package %s in it, or in its image."
                    .formatted(program, PACKAGES.get(program));
        }
        if (note != null) {
            stderr.write((Output.noted(note) + newline).getBytes(UTF_8));
        }
        sendExitStatus(code); // First, since a client that has ended its input may close at the end of the output.
        sendEof();
    }

    /** Input that was lost on its way must not look like input that ended, so that fails the command. */
    private void feed(Command command) {
        try {
            feed(command.stdin());
        } catch (IOException _) {
            // The client has gone.
        } catch (GloveboxException e) {
            inputFailure = e;
            command.close();
        }
    }

    /** Reads to the command's end even if the client has gone, since to stop earlier hangs up on all that it started. */
    private Exit relay(Command command, OutputStream stderr) {
        OutputStream stdout = toClient(SshConstants.SSH_MSG_CHANNEL_DATA);
        boolean toldOfPipe = false;
        while (true) {
            CommandEvent event = command.next();
            try {
                if (event instanceof CommandEvent.Ended(Exit exit)) {
                    return exit;
                } else if (event instanceof CommandEvent.Stderr(byte[] bytes)) {
                    stderr.write(bytes);
                } else if (event instanceof CommandEvent.Stdout(byte[] bytes) && !outputUnwanted) {
                    stdout.write(bytes);
                } else if (event instanceof CommandEvent.Stdout && !toldOfPipe) {
                    toldOfPipe = true;
                    signalGroup(command, "PIPE");
                }
            } catch (IOException _) {
                var _ = hangUp();
            }
        }
    }

    private void signalGroup(Command command, String signal) {
        inBackground(() -> {
            try {
                login.signalGroup(command.pid(), signal, user());
            } catch (GloveboxException _) {
                command.close();
            }
        });
    }

    /**
     * Sends SIGHUP to the command's process group. If that does not end it soon, it is abandoned, and the daemon sends
     * SIGHUP to all that it started. The result completes when either has happened.
     */
    CompletableFuture<Boolean> hangUp() {
        if (!ended.isDone() && !hungUp.getAndSet(true)) {
            var _ = started.thenAccept(command -> {
                signalGroup(command, "HUP");
                var _ = ended.thenRun(command::close);
            });
            var _ = ended.completeOnTimeout(false, HANG_UP_SECONDS, TimeUnit.SECONDS);
        }
        return ended;
    }

    @Override
    protected void preClose() {
        var _ = hangUp();
        super.preClose();
    }
}
