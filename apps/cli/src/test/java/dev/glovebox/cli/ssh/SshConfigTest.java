package dev.glovebox.cli.ssh;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class SshConfigTest {
    private static final String URL = "https://one.test";
    private static final String INCLUDE = SshConfig.INCLUDE + "\n";

    @TempDir
    Path home;

    private SshConfig config(String... pairs) {
        Map<String, String> environment = new HashMap<>(Map.of("HOME", home.toString()));
        for (int i = 0; i < pairs.length; i += 2) {
            environment.put(pairs[i], pairs[i + 1]);
        }
        return new SshConfig(Path.of("/opt/glovebox"), environment);
    }

    private static String mode(Path file) throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
    }

    @Test
    void aNewHomeGetsPrivateFilesAndOnlyOneHasTheKey() throws IOException {
        SshConfig config = config("GLOVEBOX_URL", URL, "GLOVEBOX_API_KEY", "canary");
        config.install();

        assertThat(mode(config.folder())).isEqualTo("rwx------");
        assertThat(mode(config.keyFile())).isEqualTo("rw-------");
        assertThat(config.keyFile()).hasContent("canary");
        assertThat(config.file()).content().contains("--url " + URL).doesNotContain("canary");
        assertThat(config.folder().resolve("config")).hasContent(INCLUDE);
    }

    @Test
    void aLinkedConfigurationKeepsItsLinkItsModeAndItsBytes() throws IOException {
        Path real = Files.writeString(home.resolve("dotfile"), "# café\nHost a\n", ISO_8859_1);
        Files.setPosixFilePermissions(real, PosixFilePermissions.fromString("rw-r--r--"));
        Path link = Files.createSymbolicLink(
                Files.createDirectory(home.resolve(".ssh")).resolve("config"), real);
        config().install();
        config().install();

        assertThat(link).isSymbolicLink();
        assertThat(real).content(ISO_8859_1).isEqualTo(INCLUDE + "# café\nHost a\n");
        assertThat(mode(real)).isEqualTo("rw-r--r--");
    }

    @Test
    void aReadOnlyConfigurationStaysAndTheErrorGivesTheLine() throws IOException {
        Path file =
                Files.writeString(Files.createDirectory(home.resolve(".ssh")).resolve("config"), "Host a\n");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--------"));

        assertThatThrownBy(config()::install).hasMessageEndingWith(SshConfig.INCLUDE);
        assertThat(file).hasContent("Host a\n");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"Include other\n  include = glovebox.conf # mine\r\nHost a", "INCLUDE \"~/.ssh/glovebox.conf\""})
    void anIncludeThatWorksIsLeftAlone(String text) {
        assertThat(SshConfig.including(text)).isEqualTo(text);
    }

    @Test
    void anIncludeThatDoesNotWorkIsPutAtTheTop() {
        assertThat(SshConfig.including("host a\n" + INCLUDE + "User b")).isEqualTo(INCLUDE + "host a\nUser b");
        assertThat(SshConfig.including("# " + INCLUDE)).isEqualTo(INCLUDE + "# " + INCLUDE);
        assertThat(SshConfig.including("\u00ef\u00bb\u00bfHost a\r\n")).isEqualTo(SshConfig.INCLUDE + "\r\nHost a\r\n");
    }

    @Test
    void aNameThatCouldLeaveItsQuotesGetsNoProxyCommand() {
        assertThat(config().text()).contains("Host *.glovebox \"!*'*\"\n", " -- '%n'\n");
        assertThatThrownBy(config("GLOVEBOX_HOME", "/a\nHost *")::text).hasMessageContaining("control characters");
    }

    @Test
    void theStoredKeyGoesOnlyToItsOwnDaemon() throws IOException {
        SshConfig config = config("GLOVEBOX_URL", URL, "GLOVEBOX_API_KEY", "stored");
        config.install();
        DaemonOptions options = CommandLine.populateCommand(
                new DaemonOptions(),
                DaemonOptions.arguments(config.environment(), config.keyFile()).toArray(String[]::new));

        assertThat(options.fillIn(Map.of())).isEqualTo(Map.of("GLOVEBOX_URL", URL, "GLOVEBOX_API_KEY", "stored"));
        assertThat(options.fillIn(Map.of("GLOVEBOX_URL", URL))).containsValue("stored");
        assertThat(options.fillIn(Map.of("GLOVEBOX_API_KEY", "own"))).hasSize(1);
        assertThat(options.fillIn(Map.of("GLOVEBOX_URL", "https://two.test"))).hasSize(1);
        assertThat(options.fillIn(Map.of("GLOVEBOX_HOME", "/other"))).hasSize(1);
        Files.writeString(config.keyFile(), "\n");
        assertThatThrownBy(() -> options.fillIn(Map.of())).hasMessageContaining("There is no key");
    }

    @ParameterizedTest
    @CsvSource({"ann,/bin/zsh", "7:7,/bin/zsh", "www,/bin/sh", "blank,/bin/sh", "stranger,/bin/sh"})
    void aUserGetsItsLoginShellOrAPlainOne(String user, String shell) {
        String passwd = "odd\nann:x:7:7::/home/ann:/bin/zsh\nwww:x:8:8::/:/usr/sbin/nologin\nblank:x:9:9::/:";

        assertThat(SandboxLogin.shellIn(passwd, user)).isEqualTo(shell);
    }
}
