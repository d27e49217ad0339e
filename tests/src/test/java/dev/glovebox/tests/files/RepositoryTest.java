package dev.glovebox.tests.files;

import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxState;
import dev.glovebox.cli.git.Checkout;
import dev.glovebox.cli.git.Homecoming;
import dev.glovebox.cli.git.RepositoryUpdate;
import dev.glovebox.cli.git.RepositoryUpload;
import dev.glovebox.cli.git.WorkReturn;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.HostProcess;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What only a real guest shows. The cases of git itself are in the command line's own tests. */
@Tag("slow")
class RepositoryTest {
    @TempDir
    Path folder;

    private String host(String script) throws IOException {
        String git = "git() { command git -c user.name=Ada -c user.email=ada@example.com -c protocol.file.allow=always"
                + " \"$@\"; }; ";
        Process process = new ProcessBuilder("sh", "-ec", git + script)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.onExit().join().exitValue()).as(output).isZero();
        return output.strip();
    }

    @BeforeEach
    void makeAWorktreeWithASubmodule() throws IOException {
        host("""
                for each in lib main; do git init -q $each; (cd $each; echo 1 >f; git add f; git commit -qm first); done
                cd main; git submodule -q add ../lib; git commit -qm lib; git worktree add -q ../tree
                cd ../tree; git submodule -q update --init; mkdir notes; echo mine >notes/mine
                """);
    }

    @OnEachLevel
    void workComesFromAPausedOrLostSandboxWithoutWakingIt(Isolation level) throws IOException {
        try (TestDaemon daemon = TestDaemon.builder().withoutPool().start()) {
            Glovebox glovebox = daemon.client();
            Sandbox sandbox = glovebox.sandboxes()
                    .create(TestDaemon.spec(level)
                            .name("fix")
                            .workdir("/workspace")
                            .build());
            Checkout checkout = Checkout.find(folder.resolve("tree"));
            try (var upload = RepositoryUpload.prepare(checkout, List.of())) {
                upload.send(sandbox);
            }
            assertThat(sh(sandbox, "git status -s; cat lib/f")).isEqualTo("?? notes/\n1");
            assertThat(WorkReturn.isHome(glovebox, sandbox.info(), checkout)).isTrue();

            sh(sandbox, "echo 2 >f; git commit -qam agent; echo 2 >lib/f");
            sandbox.pause();
            assertThat(WorkReturn.isHome(glovebox, sandbox.info(), checkout)).isFalse();
            Homecoming home = WorkReturn.bring(glovebox, sandbox.info(), checkout);
            assertThat(home.files()).containsExactly("f", "lib");
            assertThat(sandbox.info().state()).isEqualTo(SandboxState.PAUSED);

            sandbox.resume();
            assertThat(WorkReturn.bring(glovebox, sandbox.info(), checkout)).isEqualTo(home);
            host("cd tree; git add notes; git commit -qm notes");
            assertThat(RepositoryUpdate.send(checkout, sandbox, "fix"))
                    .singleElement()
                    .asString()
                    .contains("now has");
            sh(sandbox, "echo late >late; sync");
            glovebox.snapshots().remove(sandbox.snapshot().id());
            daemon.engines().forEach(HostProcess::kill);
            await().atMost(PATIENCE).until(() -> sandbox.info().state() == SandboxState.LOST);
            assertThat(WorkReturn.bring(glovebox, sandbox.info(), checkout).files())
                    .containsExactly("f", "late", "lib");
            assertThat(glovebox.sandboxes().list()).singleElement().matches(it -> it.state() == SandboxState.LOST);
        }
    }

    @Test
    void gitWorksInACopyOfAWorktreeWhichComesOutHarmlessly() throws IOException {
        TestDaemon daemon = TestDaemon.shared();
        String tree = folder.resolve("tree").toString();
        String id =
                daemon.cli("create", "--isolation", "gvisor", "--copy", tree).ok();
        Sandbox sandbox = daemon.client().sandboxes().named(id);
        try {
            assertThat(sh(sandbox, "git status -sb; git -C lib log --format=%s"))
                    .isEqualTo("## tree\n?? notes/\nfirst");
            sh(sandbox, "echo 22 >f; git -c user.name=a -c user.email=a@example.com commit -qam agent");
            assertThat(daemon.cli("diff", id, "--patch").ok()).contains("changes 1 file", "+22");
            daemon.cli("cp", id + ":.", tree).ok();
            assertThat(host("cd tree; git status -s; git log -1 --format=%s")).isEqualTo("M f\n?? notes/\nlib");
        } finally {
            sandbox.remove();
        }
    }
}
