package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SecretInfo;
import dev.glovebox.client.Glovebox;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Keys from this host's variables, which the daemon holds for as long as a sandbox needs them. Such a secret's name is
 * made from its value, so it replaces nobody's. The guest sees the name, so that is a keyed hash: a weak key cannot be
 * guessed from it.
 */
public final class HostKeys {
    private static final Pattern NAME = Pattern.compile("AGENT_[0-9A-F]{16}_AS_(\\w+)");

    /** Another client may have stored a key for a sandbox that it is still starting. */
    private static final Duration OTHERS_GRACE = Duration.ofHours(1);

    private final ClientFolder folder;

    HostKeys(ClientFolder folder) {
        this.folder = folder;
    }

    /** Removes the keys that no policy names any more. For any caller but the operator it does nothing. */
    public static void removeUnused(Glovebox glovebox) throws IOException {
        new HostKeys(ClientFolder.of(System.getenv())).sweep(glovebox);
    }

    /** The variable that a secret of this name stands for. */
    static String variableOf(String secret) {
        Matcher name = NAME.matcher(secret);
        return name.matches() ? name.group(1) : secret;
    }

    String nameFor(String variable, String value) {
        return prefix() + hash(value).substring(0, 10) + "_AS_" + variable;
    }

    /** Keeps this client from removing keys, until the result is closed. */
    Closeable hold() throws IOException {
        return folder.lock("keys", true, () -> {});
    }

    void sweep(Glovebox glovebox) throws IOException {
        if (stored(glovebox).isEmpty()) {
            return;
        }
        String mine = prefix();
        try (Closeable _ = folder.lock("keys", false, () -> {})) {
            Instant old = Instant.now().minus(OTHERS_GRACE);
            Set<String> unused = stored(glovebox).stream()
                    .filter(secret ->
                            secret.name().startsWith(mine) || secret.updatedAt().isBefore(old))
                    .map(SecretInfo::name)
                    .collect(Collectors.toCollection(HashSet::new));
            glovebox.keys().list().forEach(key -> unused.removeIf(String.valueOf(key.policy())::contains));
            for (SandboxInfo sandbox : glovebox.sandboxes().list()) {
                if (!unused.isEmpty()) {
                    unlessGone(() -> unused.removeIf(
                            glovebox.sandboxes().named(sandbox.id()).policy()::contains));
                }
            }
            unused.forEach(name -> unlessGone(() -> glovebox.secrets().remove(name)));
        }
    }

    private static List<SecretInfo> stored(Glovebox glovebox) {
        return ModelAccess.storedSecrets(glovebox).orElse(List.of()).stream()
                .filter(secret -> NAME.matcher(secret.name()).matches())
                .toList();
    }

    private static void unlessGone(Runnable call) {
        try {
            call.run();
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.SANDBOX_NOT_FOUND && e.code() != ErrorCode.NOT_FOUND) {
                throw e;
            }
        }
    }

    /** The same for all keys of this client. */
    private String prefix() {
        return "AGENT_" + hash("").substring(0, 6);
    }

    private String hash(String text) {
        return Hashing.sha256()
                .newHasher()
                .putBytes(folder.salt())
                .putString(text, UTF_8)
                .hash()
                .toString()
                .toUpperCase(Locale.ROOT);
    }
}
