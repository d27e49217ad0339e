package dev.glovebox.egress.registry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.egress.Client;
import dev.glovebox.egress.HostConfig;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import dev.glovebox.egress.http.HttpWriter;
import dev.glovebox.egress.http.Login;
import java.nio.file.Files;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;

class RegistriesTest extends Rig {
    @Test
    void servesALoopbackMirrorUnderAnAliasAndKeepsItsTokenOnTheHost() throws Exception {
        String origin = "127.0.0.1:" + plainA.port();
        environment.put("NPM_TOKEN", CANARY);
        write(
                "user/.npmrc",
                "\uFEFF; mirror\r\nregistry = http://%1$s/npm\r\n//%1$s/:_authToken=${NPM_TOKEN}\r\n@acme:registry=\"https://a.test/\"\r\n"
                        .formatted(origin));
        plainA.script = (seen, peer) -> Mock.reply(
                peer,
                seen.line().endsWith(".tgz") ? "" : "Content-Type: application/json\r\n",
                "http://%s/npm/left/-/left-1.0.0.tgz".formatted(origin)
                        + (seen.line().endsWith(".tgz") ? "" : " " + CANARY));
        allow("{registry: npm, packages: [left, '@acme/*']}");
        Client npm = https("npm.glovebox.internal");

        assertThat(file("npmrc"))
                .contains("registry=https://npm.glovebox.internal/npm/\n", "@acme:registry=https://a.test/\n");
        assertThat(npm.get("/npm/left").body()).matches("https://npm.glovebox.internal/npm/left/-/left-1.0.0.tgz \\*+");
        assertThat(npm.get("/npm/left/-/left-1.0.0.tgz").body()).contains(origin);
        assertThat(npm.get("/npm/right").status()).isEqualTo(403);
        assertThat(https("npm.glovebox.internal").post("/npm/left", "publish").status())
                .isEqualTo(403);
        assertThat(https("a.test").get("/@acme%2fui").status()).isEqualTo(200);

        assertThat(plainA.seen).hasSize(2).allSatisfy(seen -> {
            assertThat(seen.headers().get("Authorization")).isEqualTo("Bearer " + CANARY);
            assertThat(seen.headers().get("Host")).isEqualTo(origin);
        });
        assertThat(a.seen.getFirst().headers().get("Authorization")).isNull();
        assertThat(gate.guestEnv() + file("npmrc")).doesNotContain(CANARY);
        assertThat(gate.guestEnv()).containsEntry("NPM_CONFIG_AUDIT", "false");
        allow("{registry: npm, audit: true}");
        assertThat(gate.guestEnv()).doesNotContainKey("NPM_CONFIG_AUDIT");
    }

    @Test
    void reachesAPrivateIndexByItsOwnName() throws Exception {
        names.put("a.test", List.of("10.0.0.5"));
        network.put("10.0.0.5:443", a);
        write("root/etc/pip.conf", "[global]\nindex-url = https://b.test/simple\n");
        write(
                "user/.config/pip/pip.conf",
                "[global]\nindex_url: https://me:p%40ssword@a.test/simple\nextra-index-url =\n  file:///wheels\n# old\n  http://b.test/more\n");
        write("user/.netrc", "machine b.test login you password other");
        network.put(B + ":80", plainA);
        allow("{registry: pypi}");

        assertThat(gate.guestEnv())
                .containsEntry("PIP_INDEX_URL", "https://a.test/simple/")
                .containsEntry("PIP_EXTRA_INDEX_URL", "http://b.test/more/")
                .containsEntry("PIP_TRUSTED_HOST", "b.test");
        assertThat(https("a.test").get("/packages/ab/left-1.0-py3-none-any.whl").status())
                .isEqualTo(200);
        assertThat(http("b.test").get("/more/left/").status()).isEqualTo(200);
        assertThat(https("a.test").get("/account").status()).isEqualTo(403);
        assertThat(a.seen)
                .map(seen -> seen.headers().get("Authorization"))
                .containsExactly(Login.basic("me", "p@ssword").header());
        assertThat(plainA.seen.getFirst().headers().get("Authorization"))
                .isEqualTo(Login.basic("you", "other").header());
    }

    @Test
    void givesMavenTheHostsMirrorWithoutItsPassword() throws Exception {
        environment.put("PASSWORD", "hunter22");
        write("user/.m2/settings.xml", """
                <settings xmlns="urn:settings"><mirrors>
                  <!-- <mirror><id>old</id><mirrorOf>*</mirrorOf><url>https://b.test/</url></mirror> -->
                  <mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://a.test/maven</url></mirror>
                </mirrors><servers>
                  <server><id>corp</id><username>me</username><password>${env.PASSWORD}</password></server>
                </servers></settings>""");
        allow("{registry: maven}");

        assertThat(file("maven-settings.xml"))
                .contains("<mirrorOf>*</mirrorOf><url>https://a.test/maven/</url>")
                .doesNotContain("hunter22", "b.test");
        assertThat(https("a.test").get("/maven/com/example/lib/1.0/lib-1.0.jar").status())
                .isEqualTo(200);
        assertThat(a.seen.getFirst().headers().get("Authorization"))
                .isEqualTo(Login.basic("me", "hunter22").header());
    }

    @Test
    void pointsAptAtTheHostsDebianMirror() throws Exception {
        String local = "127.0.0.1:" + plainA.port();
        write(
                "root/etc/apt/sources.list",
                "# deb http://b.test/debian bookworm main\ndeb [arch=amd64] https://a.test/vendor bookworm main\n");
        write("root/etc/apt/mirrors/security.list", "https://a.test/security\tpriority:1\n");
        write(
                "root/etc/apt/auth.conf.d/local.conf",
                "machine http://%s/debian\nlogin me\npassword hunter22\n".formatted(local));
        write("root/etc/apt/sources.list.d/debian.sources", """
                URIs: http://b.test/debian
                Suites: bookworm-updates
                Enabled: no

                URIs: http://%s/debian
                Suites: bookworm bookworm-updates

                uris: mirror+file:///etc/apt/mirrors/security.list
                suites: bookworm-security
                """.formatted(local));
        allow("{registry: apt}");
        Client asProxy = new Client(connect("apt.glovebox.internal", 80), local);

        assertThat(file("sources.list"))
                .isEqualTo(
                        "deb http://apt.glovebox.internal/debian/ trixie main\ndeb https://a.test/security/ trixie-security main\n");
        assertThat(http("apt.glovebox.internal")
                        .get("/debian/dists/trixie/InRelease")
                        .status())
                .isEqualTo(200);
        assertThat(asProxy.get("http://%s/debian/dists/other/InRelease".formatted(local))
                        .status())
                .isEqualTo(200);
        assertThat(http("b.test").get("/debian/dists/trixie/InRelease").status())
                .isEqualTo(403);
        assertThat(plainA.seen)
                .map(seen -> seen.headers().get("Authorization"))
                .containsOnly(Login.basic("me", "hunter22").header());
    }

    @Test
    void findsEachToolsDefaultInItsOwnFiles() throws Exception {
        for (String program : List.of("npm", "mvn")) {
            assertThat(write("tools/bin/" + program, "").toFile().setExecutable(true))
                    .isTrue();
        }
        environment.put("PATH", home.resolve("tools/bin").toString());
        write(
                "tools/node_modules/@npmcli/config/lib/definitions/definitions.js",
                "registry: new Definition('registry', {\n default: 'https://npm.test/',");
        write(
                "tools/lib/python3.13/site-packages/pip/_internal/models/index.py",
                "PyPI = PackageIndex(\"https://index.test/\", file_storage_domain=\"files.test\")");
        try (ZipOutputStream jar =
                new ZipOutputStream(Files.newOutputStream(home.resolve("tools/lib/maven-model-builder-3.jar")))) {
            jar.putNextEntry(new ZipEntry("org/apache/maven/model/pom-4.0.0.xml"));
            jar.write(
                    HttpWriter.ascii(
                            "<project><repositories><repository><url>https://maven.test/m2</url></repository></repositories></project>"));
        }

        assertThat(new Registries(new HostConfig(environment, home.resolve("root"))).addresses())
                .map(address -> address.base().toString())
                .containsExactly(
                        "https://npm.test/",
                        "https://index.test/simple/",
                        "https://files.test/",
                        "https://maven.test/m2/");
    }

    @Test
    void saysWhichAddressIsMissingAndHowToGiveIt() throws Exception {
        write("user/.m2/settings.xml", "<settings>");
        allow();

        assertThatThrownBy(() -> egress.check(
                        rules("{registry: npm}", "{registry: pypi}", "{registry: apt}", "{registry: maven}")))
                .hasMessageContainingAll("~/.npmrc", "pip.conf", "/etc/apt", "settings.xml is not well-formed");
        write("user/.npmrc", "registry=https://a.test/");
        egress.check(rules("{registry: npm}"));
    }

    private String file(String name) {
        return Client.text(gate.guestFiles().get("/run/glovebox/" + name));
    }
}
