package dev.glovebox.isolation.assets;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real apt on a host like Ubuntu 22.04, whose archives and Debian's are signed folders. */
@Tag("slow")
class DebianScriptTest {
    private static final String ARCHIVES = """
            . "$1"
            for name in ubuntu old debian; do new_key $name; done
            sample() { mkdir -p "$1/sample"; echo "$1" >"$1/sample/version"; pack sample "$1" "$1"; }
            keyring() { install -D "$2.gpg" "keys/usr/share/keyrings/debian-archive-keyring.gpg"; pack debian-archive-keyring "$1" keys; }
            publish debian trixie debian "$(sample 1)"
            publish debian-security trixie-security debian "$(sample 2)"
            mkdir -p templates/usr/share/python-apt/templates
            printf 'Suite: sid\\nBaseURI: file:%s/\\n\\nBaseURI: file:/other/\\n' "$PWD/debian" >templates/usr/share/python-apt/templates/Debian.info
            publish ubuntu jammy-updates ubuntu "$(pack python-apt-common 1 templates)" "$(keyring 2021 old)"
            publish ubuntu noble ubuntu "$(keyring 2023 debian)"
            publish other stable ubuntu "$(keyring 2099 old)"
            """;

    @TempDir
    static Path archives;

    @TempDir
    Path folder;

    @BeforeAll
    static void publish() throws Exception {
        Recipe.unpackAll(archives);
        String tools = Path.of("../../scripts/check-packages.d/archive.sh")
                .toRealPath()
                .toString();
        assertThat(bash(archives, ARCHIVES, tools)).endsWith("status 0");
    }

    @BeforeEach
    void makeHost() throws IOException {
        Path apt = folder.resolve("host/etc/apt");
        Files.createDirectories(apt.resolve("apt.conf.d"));
        Files.copy(
                archives.resolve("ubuntu.gpg"),
                Files.createDirectories(apt.resolve("trusted.gpg.d")).resolve("ubuntu.gpg"));
        Files.writeString(
                Files.createDirectories(apt.resolve("sources.list.d")).resolve("ubuntu.list"),
                "deb file:%1$s/ubuntu jammy-updates main\ndeb file:%1$s/gone stable main\n".formatted(archives));
        Files.writeString(folder.resolve("apt.conf"), "Dir \"%s/host/\";\n".formatted(folder));
    }

    @Test
    void aHostThatKnowsNothingOfDebianGetsItsSecurityFixes() throws Exception {
        assertThat(fetch("")).contains("sample_2_all.deb").endsWith("status 0");
    }

    @Test
    void anInstalledKeyringThatIsTooOldIsPassedOver() throws Exception {
        String install = "install -D $1/old.gpg host/usr/share/keyrings/debian-archive-keyring.gpg";

        assertThat(fetch(install)).contains("sample_2_all.deb").endsWith("status 0");
    }

    @Test
    void aKeyringThatTheUserNamesIsTheOnlyOne() throws Exception {
        assertThat(fetch("GLOVEBOX_DEBIAN_KEYRING=$1/old.gpg"))
                .contains("The keys are too old")
                .endsWith("status 125");
    }

    @Test
    void securityFixesAreLeftOutOnlyOnRequest() throws Exception {
        assertThat(fetch("GLOVEBOX_DEBIAN_MIRROR=file:$1/debian")).contains("sample_2_all.deb");
        assertThat(fetch("rm -r debs a\\ cache/apt/fresh; GLOVEBOX_DEBIAN_SECURITY_MIRROR=none"))
                .contains("sample_1_all.deb");
    }

    @Test
    void keysThatTheHostsDistributionDidNotSignAreRefused() throws Exception {
        String distrust = "cp $1/old.gpg host/etc/apt/trusted.gpg.d/ubuntu.gpg; GLOVEBOX_DEBIAN_MIRROR=file:$1/debian";

        assertThat(fetch(distrust + " GLOVEBOX_DEBIAN_SECURITY_MIRROR=none"))
                .contains("did not give Debian's keys", "is not signed")
                .endsWith("status 125");
    }

    @Test
    void aSourceThatIsUncheckedOrPinnedLowGivesNoKeys() throws Exception {
        String others = """
                cp -r $1/other one; cp -r $1/other two
                echo "deb [ trusted=yes ] file:$PWD/one stable main" >host/etc/apt/sources.list
                printf 'Types: deb\\r\\nURIs: file:%s/two\\r\\nSuites: stable\\r\\nComponents: main\\r\\nTrusted: yes\\r\\n' "$PWD" \\
                    >host/etc/apt/sources.list.d/two.sources
                """;
        String pinned = """
                rm -r debs a\\ cache
                echo "deb file:$1/other stable main" >host/etc/apt/sources.list
                printf 'Package: *\\nPin: release n=stable\\nPin-Priority: 1\\n' >host/etc/apt/preferences
                """;

        assertThat(fetch(others)).contains("sample_2_all.deb");
        assertThat(fetch(pinned)).contains("sample_2_all.deb");
        assertThat(fetch("rm -r debs a\\ cache host/etc/apt/preferences")).contains("The keys are too old");
    }

    @Test
    void theCacheIsPrivateWhereItsLoadersHaveAProfile() throws Exception {
        String script = """
                echo 1 >switch
                apparmor_switch=$PWD/switch
                debian_download "$PWD/debs" sample
                stat -c 'mode %a' "$cache/assets"
                """;

        assertThat(fetch(". $1/debian.sh\n" + script)).contains("mode 700");
    }

    @Test
    void aHostWithoutAptIsLedToTheFullPackage() throws Exception {
        assertThat(fetch("mkdir bin; ln -s /usr/bin/{mkdir,flock,find,uname} bin; PATH=$PWD/bin"))
                .contains("has no apt", "full package", "glovebox assets import")
                .endsWith("status 125");
    }

    private String fetch(String first) throws Exception {
        return bash(folder, """
                export APT_CONFIG=$PWD/apt.conf GLOVEBOX_CACHE="$PWD/a cache" LC_ALL=C
                unset "${!GLOVEBOX_DEBIAN@}"
                %s
                . "$1/debian.sh"
                debian_download "$PWD/debs" sample
                ls debs
                """.formatted(first), archives.toString());
    }

    private static String bash(Path folder, String script, String argument) throws Exception {
        Process shell = new ProcessBuilder("bash", "-euo", "pipefail", "-c", script, "test", argument)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        return new String(shell.getInputStream().readAllBytes(), UTF_8) + "status " + shell.waitFor();
    }
}
