package dev.glovebox.cli.commands;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Tty;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.client.wire.Config;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;

/** Where the default level does not work and the user has named none, asks at a terminal whether to accept gVisor. */
public final class LevelOffer {
    private LevelOffer() {}

    /** Work that starts a sandbox. */
    public interface Start<T> {
        T with(SandboxSpec spec) throws IOException;
    }

    public static TemporarySandbox create(Glovebox glovebox, SandboxSpec spec) throws IOException {
        return offering(glovebox, spec, same -> glovebox.sandboxes().createTemporary(same, Output.PROGRESS));
    }

    /** Does the work, and does it again if the user has had to accept a level. */
    public static <T> T offering(Glovebox glovebox, SandboxSpec spec, Start<T> start) throws IOException {
        try {
            return start.with(spec);
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.ISOLATION_UNAVAILABLE
                    || spec.from() != null
                    || !spec.isolation().isEmpty()
                    || !configured().isEmpty()
                    || !(Tty.isInput() && Tty.isError())) {
                throw e;
            }
            Output.note(e.getMessage());
            DaemonDrift.note(glovebox);
            if (!accepts()) {
                throw new GloveboxException(ErrorCode.INVALID_ARGUMENT, "Nothing was run or stored.", e);
            }
            Config.of(List.of(Isolation.MICROVM, Isolation.GVISOR)).save(Subcommand.home());
            Output.note("Stored. To take it back, run: glovebox config unset isolation");
            return start.with(spec);
        }
    }

    /** The levels that the caller's variable or settings accept. Empty if neither names any. */
    public static List<Isolation> configured() {
        String variable = System.getenv().getOrDefault("GLOVEBOX_ISOLATION", "");
        return variable.isBlank() ? Config.load(Subcommand.home()).isolation() : Isolation.parseList(variable);
    }

    /** A terminal gives one line to a read, so the buffer takes nothing that is meant for the guest. */
    private static boolean accepts() throws IOException {
        System.err.print("Use gvisor where microvm does not work, now and from now on? Type yes or no: ");
        String answer = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
        return answer != null && answer.strip().matches("(?i)y|yes");
    }
}
