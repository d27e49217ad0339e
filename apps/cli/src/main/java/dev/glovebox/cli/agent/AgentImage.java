package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.policy.ImageReference;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.RegistryKind;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The image of a preset. Its name depends only on the names of the preset and the base, so a key's policy can list it,
 * and a new build replaces the old one. One of its variables says what it was built from.
 */
public final class AgentImage {
    private static final String BASE = "base";
    private static final String BUILT_FROM = "GLOVEBOX_AGENT_BUILD";
    private static final Duration LIFETIME = Duration.ofHours(2);
    private static final int LACKS_TOOLS = 97;

    /** Runs the preset's script so that it installs for all users, and leaves no cache behind. */
    private static final String INSTALL = """
            package=$1 script=$2; shift 2
            for tool; do command -v "$tool" >/dev/null || { echo "$tool: not found" >&2; exit %d; }; done
            HOME=$(mktemp -d) && cd "$HOME" && umask 022 || exit
            export package HOME TMPDIR="$HOME" npm_config_cache="$HOME/.npm" npm_config_prefix=/usr/local
            export npm_config_fund=false npm_config_update_notifier=false PATH="$PATH:/usr/local/bin"
            /bin/sh -ec "$script" && cd / && rm -rf "$HOME"
            """.formatted(LACKS_TOOLS);

    private AgentImage() {}

    /** The name of a preset's image on this base, which is {@code base} if null. */
    public static String name(Preset preset, @Nullable String base) {
        String on = base == null ? BASE : ImageReference.withoutLatest(base);
        return "glovebox-agent-" + preset.name() + (on.equals(BASE) ? "" : ":on-" + hash(on).substring(0, 12));
    }

    /**
     * Builds the image unless it is up to date, and returns its name. With an agent's key it only returns the name.
     *
     * @param machine gives the isolation level of the sandbox in which it is built
     */
    public static String ensure(
            Glovebox glovebox, Preset preset, @Nullable String base, SandboxSpec machine, boolean rebuild)
            throws IOException {
        String name = name(preset, base);
        ImageInfo parent;
        try {
            parent = glovebox.images().get(Objects.requireNonNullElse(base, BASE), Output.PROGRESS);
        } catch (GloveboxException e) {
            if (e.code() == ErrorCode.FORBIDDEN && !rebuild) {
                return name;
            }
            throw e;
        }
        String source = hash(List.of(
                        INSTALL,
                        preset.install(),
                        parent.hash(),
                        parent.user(),
                        parent.workdir(),
                        new TreeMap<>(parent.env()))
                .toString());
        if (!rebuild && isBuilt(glovebox, name, source)) {
            return name;
        }
        Runnable notice = () -> Output.note("Waiting for another command that builds the image " + name + ".");
        try (Closeable _ = ClientFolder.of(System.getenv()).lock(name.replace(':', '-'), false, notice)) {
            if (rebuild || !isBuilt(glovebox, name, source)) {
                SandboxSpec spec = SandboxSpec.builder()
                        .isolation(machine.isolation())
                        .image(parent.name())
                        .env(Map.of(BUILT_FROM, source))
                        .policy(Policy.NONE
                                .allowing(
                                        List.of(),
                                        preset.install().registries().stream()
                                                .map(String::valueOf)
                                                .toList())
                                .text())
                        .lifetime(LIFETIME)
                        .build();
                build(glovebox, preset, name, parent.name(), spec);
            }
        }
        return name;
    }

    private static void build(Glovebox glovebox, Preset preset, String name, String base, SandboxSpec spec) {
        Preset.Install install = preset.install();
        List<String> tools =
                install.registries().contains(RegistryKind.NPM) ? List.of("git", "node", "npm") : List.of("git");
        List<String> argv =
                new ArrayList<>(List.of("/bin/sh", "-c", INSTALL, "install", install.packageName(), install.script()));
        argv.addAll(tools);
        Output.note("Building the image %s from %s, once. Installing %s"
                .formatted(name, base, install.packageName().isEmpty() ? preset.description() : install.packageName()));
        try (TemporarySandbox sandbox = glovebox.sandboxes().createTemporary(spec, Output.PROGRESS)) {
            int code;
            try {
                code = sandbox.run(CommandSpec.of(argv).withUser("0"), Output.STDERR, Output.STDERR)
                        .code();
            } catch (GloveboxException e) {
                if (e.code() != ErrorCode.COMMAND_NOT_FOUND) {
                    throw e;
                }
                code = LACKS_TOOLS;
            }
            if (code == LACKS_TOOLS) {
                throw Errors.invalid(
                        "The image %1$s lacks one of /bin/sh, %2$s, which %3$s needs. Add it with `glovebox image build NAME --from %1$s --run ...`, or use the image base.",
                        base, String.join(", ", tools), preset.description());
            } else if (code != 0) {
                throw Errors.guestFailed(
                        "Installing %s on the image %s failed with exit code %d, so no image was made. Correct the cause above, and run the command again."
                                .formatted(preset.description(), base, code));
            }
            glovebox.images().commit(name, sandbox, null, Output.PROGRESS);
        }
    }

    private static boolean isBuilt(Glovebox glovebox, String name, String source) {
        try {
            return source.equals(
                    glovebox.images().get(name, Output.PROGRESS).env().get(BUILT_FROM));
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.IMAGE_NOT_FOUND) {
                throw e;
            }
            return false;
        }
    }

    private static String hash(String text) {
        return Hashing.sha256().hashString(text, UTF_8).toString().substring(0, 32);
    }
}
