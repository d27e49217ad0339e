package dev.glovebox.cli.ssh;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Home;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** OpenSSH's configuration for the hosts {@code NAME.glovebox}, for the daemon and the key that the variables name. */
record SshConfig(Path launcher, Map<String, String> environment) {
    static final String INCLUDE = "Include ~/.ssh/glovebox.conf";

    private static final Pattern INCLUDED = Pattern.compile(
            "(?m)^[ \\t]*(?i:include)[ \\t=]+\"?(~/\\.ssh/)?glovebox\\.conf\"?[ \\t]*(#[^\\n]*)?\\r?(\\n|\\z)");
    private static final Pattern SECTION = Pattern.compile("(?im)^[ \\t]*(host|match)[ \\t=]");
    private static final String BYTE_ORDER_MARK = new String("\uFEFF".getBytes(UTF_8), ISO_8859_1);

    /**
     * A shell reads the host's name, which may come from a hostile repository's submodule. So it stands in quotes, and a
     * name with a quote does not match. The first value of a setting wins, so these hold against a later {@code Host *}.
     */
    private static String block(String command) {
        return """
            # Written by `glovebox ssh-config`, which replaces it.
            Host *.glovebox "!*'*"
                ProxyCommand %s -- '%%n'
                User %s
                # The server is that command, so there is no network to distrust and no host key to keep.
                StrictHostKeyChecking no
                UserKnownHostsFile /dev/null
                GlobalKnownHostsFile /dev/null
                UpdateHostKeys no
                VerifyHostKeyDNS no
                CanonicalizeHostname no
                LogLevel ERROR
                KexAlgorithms curve25519-sha256
                HostKeyAlgorithms ecdsa-sha2-nistp256
                Ciphers chacha20-poly1305@openssh.com,aes128-ctr
                MACs hmac-sha2-256-etm@openssh.com
                # The server refuses these, and reverse forwards.
                ForwardAgent no
                ForwardX11 no
                Tunnel no
                ExitOnForwardFailure no
            """.formatted(command, SandboxLogin.OWN_USER);
    }

    Path folder() {
        return Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), ".ssh")
                .toAbsolutePath();
    }

    Path file() {
        return folder().resolve("glovebox.conf");
    }

    boolean hasKey() {
        return DaemonOptions.isSet(environment, DaemonOptions.KEY);
    }

    /** Each daemon has its own, so that no configuration is ever paired with another daemon's key. */
    Path keyFile() {
        String digest = Hashing.sha256()
                .hashString(DaemonOptions.daemon(environment), UTF_8)
                .toString();
        return folder().resolve("glovebox-" + digest.substring(0, 12) + ".key");
    }

    String text() {
        List<String> words = new ArrayList<>();
        // A checkout's launcher finds its build by these.
        for (String name : List.of("GLOVEBOX_CACHE", "XDG_CACHE_HOME")) {
            if (words.isEmpty() && DaemonOptions.isSet(environment, name)) {
                Path cache = Path.of(DaemonOptions.value(environment, name)).toAbsolutePath();
                words.addAll(List.of("/usr/bin/env", name + "=" + cache));
            }
        }
        words.addAll(List.of(launcher.toAbsolutePath().toString(), "ssh-proxy"));
        words.addAll(DaemonOptions.arguments(environment, keyFile()));
        return block(words.stream().map(SshConfig::quoted).collect(Collectors.joining(" ")));
    }

    /** For ssh, which expands {@code %}, and then for the user's shell. fish reads a backslash inside quotes too. */
    private static String quoted(String word) {
        if (word.chars().anyMatch(Character::isISOControl)) {
            throw Errors.invalid(
                    "ssh's configuration cannot hold '%s'. Use a path without control characters.",
                    SafeText.line(word));
        }
        return word.matches("[\\w@+=:,./-]+")
                ? word
                : "'" + word.replaceAll("['\\\\]", "'\\\\$0'").replace("%", "%%") + "'";
    }

    /** Writes the key and the block, for the user alone, and makes the user's own configuration read them first. */
    void install() throws IOException {
        byte[] text = text().getBytes(UTF_8);
        Home.create(folder());
        if (hasKey()) {
            DurableFiles.replace(
                    keyFile(), (DaemonOptions.value(environment, DaemonOptions.KEY) + "\n").getBytes(UTF_8));
        }
        DurableFiles.replace(file(), text);
        Path config = folder().resolve("config");
        try {
            include(config);
        } catch (IOException e) {
            throw Errors.invalid(
                    e,
                    "Cannot change %s (%s). Put this line at its top yourself: %s"
                            .formatted(config, FileErrors.describe(e), INCLUDE));
        }
    }

    private static void include(Path config) throws IOException {
        if (!Files.exists(config, LinkOption.NOFOLLOW_LINKS)) {
            DurableFiles.replace(config, including("").getBytes(ISO_8859_1));
            return;
        }
        Path real = config.toRealPath();
        String old = Files.readString(real, ISO_8859_1); // Which keeps each byte, whatever the encoding.
        String changed = including(old);
        if (changed.equals(old)) {
            return;
        }
        Set<PosixFilePermission> mode = Files.getPosixFilePermissions(real);
        if (!mode.contains(PosixFilePermission.OWNER_WRITE)) {
            throw new AccessDeniedException(real.toString());
        }
        DurableFiles.replace(real, changed.getBytes(ISO_8859_1));
        Files.setPosixFilePermissions(real, mode);
    }

    /** An {@code Include} below a {@code Host} holds only for that host, so it is moved up. ssh refuses a byte order mark. */
    static String including(String config) {
        String text = config.startsWith(BYTE_ORDER_MARK) ? config.substring(BYTE_ORDER_MARK.length()) : config;
        Matcher included = INCLUDED.matcher(text);
        if (included.find()
                && !SECTION.matcher(text).region(0, included.start()).find()) {
            return text;
        }
        return INCLUDE + (text.contains("\r\n") ? "\r\n" : "\n") + included.replaceAll("");
    }
}
