package dev.glovebox.cli.ssh;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.SshSession;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The sandbox behind one SSH connection. */
final class SandboxLogin {
    /** The name with which the configuration logs in, since ssh would send the host's own. It means the sandbox's user. */
    static final String OWN_USER = "default";

    private static final String PLAIN_SHELL = "/bin/sh";
    private static final int LARGEST_PASSWD = 16 * 1024 * 1024;

    private final Sandbox sandbox;
    private final String ownUser;
    private final SshSession session;
    private final Map<String, String> shells = new ConcurrentHashMap<>();

    /** The channels whose commands have not ended. */
    final Set<CommandChannel> running = ConcurrentHashMap.newKeySet();

    /** Resumes a paused sandbox. A lost one is left to its owner, because bringing it back drops its latest changes. */
    SandboxLogin(Glovebox glovebox, String name) {
        SandboxInfo info = glovebox.sandboxes().named(name).info();
        sandbox = glovebox.sandboxes().named(info.id());
        ownUser = info.user();
        if (info.state() == SandboxState.PAUSED && sandbox.resume()) {
            SshEndpoint.note("Resumed %s. To pause it again: glovebox pause %s".formatted(name, name));
        }
        session = glovebox.sandboxes().openSsh(info.id());
    }

    SshSession session() {
        return session;
    }

    /** The login shell of a user, or with null of the sandbox's own. */
    String shell(@Nullable String user) {
        return shells.computeIfAbsent(Objects.requireNonNullElse(user, ownUser), name -> {
            try {
                return shellIn(sandbox.files("root").readText("/etc/passwd", LARGEST_PASSWD), name);
            } catch (GloveboxException e) {
                if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                    throw e;
                }
                return PLAIN_SHELL;
            }
        });
    }

    /** An account that is not meant for log-ins gets a shell too, as it does from {@code glovebox shell}. */
    static String shellIn(String passwd, String user) {
        String name = user.split(":", -1)[0];
        return passwd.lines()
                .map(line -> line.split(":", -1))
                .filter(fields -> fields.length == 7 && (fields[0].equals(name) || fields[2].equals(name)))
                .findFirst()
                .map(fields -> fields[6])
                .filter(shell -> shell.startsWith("/") && !shell.matches(".*/(nologin|false)"))
                .orElse(PLAIN_SHELL);
    }

    /**
     * Signals a command's process group, as a terminal would. The API's own signal reaches all that the command started,
     * and so would end a tmux or an editor's server that was meant to stay.
     */
    void signalGroup(int pid, String signal, @Nullable String user) {
        CommandSpec kill = CommandSpec.of(PLAIN_SHELL, "-c", "kill -%s -%d".formatted(signal, pid));
        try (Command command = session.exec(kill.withUser(user))) {
            while (!(command.next() instanceof CommandEvent.Ended)) {}
        }
    }

    /** Hangs up on each command, and waits a few seconds at most for them to end. */
    void hangUp() {
        running.stream().map(CommandChannel::hangUp).toList().forEach(CompletableFuture::join);
    }
}
