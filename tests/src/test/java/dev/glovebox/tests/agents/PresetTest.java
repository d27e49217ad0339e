package dev.glovebox.tests.agents;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.SecretInfo;
import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keys, images and policies of presets, with a shell script for an agent. */
@Tag("slow")
class PresetTest {
    private static final String PRESET = """
            install: echo "$package" > /usr/local/share/probe; touch "$HOME/cache"
            package: one
            registries: []
            interactive: exit 1
            unattended: |
              curl -sS -d {} -H "X-Api-Key: $PROBE_KEY" https://model.test/v1/chat
              eval "$task"
            models:
              - {host: model.test, paths: [/v1/chat], keys: [{name: PROBE_KEY, header: X-Api-Key}]}
            settings: {copy: [.probe]}
            """;

    @TempDir
    Path folder;

    private final List<String> seen = new CopyOnWriteArrayList<>();
    private HttpServer model;
    private TestDaemon daemon;
    private Path repository;

    @BeforeEach
    void start() throws Exception {
        model = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        model.createContext("/", exchange -> {
            seen.add(exchange.getRequestURI() + " "
                    + exchange.getRequestHeaders().getFirst("X-Api-Key"));
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        model.start();
        // Settings that cannot be read leave cargo without an address.
        write("cargo/config.toml", "[source");
        daemon = TestDaemon.builder()
                .withoutPool()
                .env("GLOVEBOX_ISOLATION", "gvisor")
                .env("CARGO_HOME", folder.resolve("cargo").toString())
                .start();
        write("home/.config/glovebox/presets/probe.yaml", PRESET);
        repository = write("repository/Cargo.toml", "").getParent();
        String script = "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm first";
        assertThat(new ProcessBuilder("sh", "-c", script)
                        .directory(repository.toFile())
                        .start()
                        .waitFor())
                .isZero();
    }

    @AfterEach
    void stop() {
        model.stop(0);
        daemon.close();
    }

    @Test
    void aVariablesKeyIsLentUntilItsLastSandboxGoes() throws IOException {
        assertThat(agent("probe", "--task", ":").run().refusal()).contains("glovebox secret set PROBE_KEY");
        assertThat(images()).isEmpty();

        write("home/.probe/notes.md", "Be brief. canary-key-one");
        Cli.Result first = agent(
                        "probe",
                        "--name",
                        "a",
                        "--model-upstream",
                        upstream(),
                        "--task",
                        "env; cat ~/.probe/*; touch ~/.probe/mine")
                .env("PROBE_KEY", "canary-key-one")
                .run();
        assertThat(first.ok()).contains("Be brief.").doesNotContain("canary");
        assertThat(first.stderr()).contains("keeps your PROBE_KEY", "/team, with your PROBE_KEY", "no cargo registry");

        Cli.Result second = agent("--name", "a", "--model-upstream", upstream(), "--task", ":")
                .env("PROBE_KEY", "canary-key-two")
                .run();
        second.ok();
        assertThat(seen).containsExactly("/team/v1/chat canary-key-one", "/team/v1/chat canary-key-two");
        assertThat(daemon.client().secrets().list()).hasSize(1);

        daemon.client().secrets().set("UNRELATED", "stays");
        command("rm", "a").run().ok();
        assertThat(daemon.client().secrets().list())
                .extracting(SecretInfo::name)
                .containsExactly("UNRELATED");
    }

    @Test
    void firstRunsShareOneImageAndOneKeyAndAChangeReplacesTheImage() throws IOException {
        daemon.cli(
                        "image",
                        "build",
                        "mine",
                        "-e",
                        "MINE=kept",
                        "-u",
                        "nobody",
                        "--run",
                        "usermod -d /srv nobody; chown nobody /srv")
                .ok();
        write("repository/.glovebox.yaml", "image: mine");
        String task = "echo $(cat /usr/local/share/probe) $MINE $(id -un) $(ls -A /tmp)";
        List<Cli.Result> both = Stream.of("a", "b")
                .map(name -> agent("probe", "--name", name, "--model-upstream", upstream(), "--task", task)
                        .env("PROBE_KEY", "canary-key"))
                .map(cli -> CompletableFuture.supplyAsync(cli::run, work -> new Thread(work).start()))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
        assertThat(both).allSatisfy(run -> assertThat(run.ok()).isEqualTo("one kept nobody"));
        assertThat(both)
                .filteredOn(run -> run.stderr().contains("Building the image"))
                .hasSize(1);
        command("rm", "--force", "a").run().ok();
        assertThat(daemon.client().secrets().list()).hasSize(1);

        write("home/.config/glovebox/presets/probe.yaml", PRESET.replace("package: one", "package: two"));
        assertThat(agent("probe", "--model-upstream", upstream(), "--task", task)
                        .run()
                        .ok())
                .isEqualTo("two kept nobody");
        assertThat(seen.getLast()).isEqualTo("/team/v1/chat glovebox-placeholder-PROBE_KEY");
        assertThat(images()).hasSize(1);

        daemon.cli("image", "build", "bare", "--run", "rm /usr/bin/git").ok();
        assertThat(agent("probe", "--build", "--image", "bare").run().refusal()).contains("The image bare lacks");
        assertThat(images()).hasSize(1);
    }

    @Test
    void anAgentsKeyWorksOnceTheOperatorHasPreparedIt() {
        assertThat(underKey("egress: []").refusal()).contains("no image", "glovebox agent probe --build");
        agent("probe", "--build").run().ok();
        assertThat(underKey("images: [glovebox-agent-probe]").refusal())
                .contains("names no secret", "glovebox secret set PROBE_KEY");
        assertThat(daemon.client().sandboxes().list()).isEmpty();

        daemon.client().secrets().set("PROBE_KEY", "canary-stored");
        String printed = agent("probe", "--print-policy", "--model-upstream", upstream())
                .run()
                .ok();
        underKey(printed).ok();
        assertThat(seen).containsExactly("/team/v1/chat canary-stored");
    }

    private Cli.Result underKey(String policy) {
        String key = daemon.client()
                .keys()
                .create(new KeySpec(null, null, policy, null))
                .key();
        return agent("probe", "--task", ":")
                .env("GLOVEBOX_API_KEY", key)
                .env("PROBE_KEY", "canary-own")
                .run();
    }

    private List<String> images() {
        return daemon.client().images().list().stream()
                .map(ImageInfo::name)
                .filter(name -> name.startsWith("glovebox-agent"))
                .toList();
    }

    private String upstream() {
        return "http://127.0.0.1:" + model.getAddress().getPort() + "/team/v1";
    }

    private Cli agent(String... arguments) {
        return command(Stream.concat(Stream.of("agent"), Stream.of(arguments)).toArray(String[]::new));
    }

    private Cli command(String... arguments) {
        return daemon.command(arguments)
                .in(repository)
                .env("HOME", folder.resolve("home").toString())
                .env("XDG_CONFIG_HOME", "");
    }

    private Path write(String path, String text) throws IOException {
        Files.createDirectories(folder.resolve(path).getParent());
        return Files.writeString(folder.resolve(path), text);
    }
}
