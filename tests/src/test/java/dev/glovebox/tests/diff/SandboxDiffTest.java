package dev.glovebox.tests.diff;

import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.Guests.shAsRoot;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;

/** What changed in a sandbox, told from outside it. */
class SandboxDiffTest {
    private final TestDaemon daemon = TestDaemon.shared();

    @OnEachLevel
    void rootCannotHideAChangeAndAFreshBootGetsThemAll(Isolation level) {
        try (TemporarySandbox sandbox = daemon.fresh(level)) {
            shAsRoot(sandbox, """
                    cp -p /etc/debian_version /dev/shm/was; tr 0-9 a-j </dev/shm/was >/etc/debian_version
                    touch -r /dev/shm/was /etc/debian_version
                    touch /etc/passwd; chown 1000 /etc/issue; rm /etc/issue.net; echo x >/tmp/gone; rm /tmp/gone
                    rm -r /etc/skel; mkdir /etc/skel; echo new >/etc/skel/only; rmdir /srv; ln -s /tmp /srv
                    mkdir /covered; echo under >/covered/file; perl -e 'syscall(165, $a = "none", $b = "/covered", $c = "tmpfs", 0, 0) and die'
                    echo posing >/tmp/.wh.file
                    touch /etc/skel/$(printf é%.0s {1..60})
                    perl -e 'syscall(188, $p = $_, $n = "user.a=b", $v = "\\0\\xff\\n", 3, 0) and die for "/etc/skel", "/etc/skel/" . "é" x 60'
                    for tool in tar find; do cp /bin/true /usr/bin/$tool; done
                    """);
            String snapshot = sandbox.snapshot().id();

            List<String> changes = changes(sandbox, null, snapshot);
            assertThat(changes)
                    .containsExactly(
                            "ADDED /covered",
                            "ADDED /covered/file",
                            "CHANGED /etc/debian_version",
                            "CHANGED /etc/issue",
                            "REMOVED /etc/issue.net",
                            "REMOVED /etc/skel/.bash_logout",
                            "REMOVED /etc/skel/.bashrc",
                            "REMOVED /etc/skel/.profile",
                            "ADDED /etc/skel/only",
                            "ADDED /etc/skel/" + "é".repeat(60),
                            "CHANGED /srv",
                            "ADDED /tmp/.wh.file",
                            "CHANGED /usr/bin/find",
                            "CHANGED /usr/bin/tar");

            try (TemporarySandbox booted =
                    daemon.fresh(TestDaemon.spec(level).from(snapshot).filesOnly(true))) {
                assertThat(
                                shAsRoot(
                                        booted,
                                        "cat /covered/file /srv/.wh.file; ls -A /etc/skel | head -1; stat -c %u /etc/issue; test ! -e /etc/issue.net"))
                        .isEqualToIgnoringWhitespace("under posing only 1000");
                assertThat(shAsRoot(booted, """
                                perl -e 'for ("/etc/skel", "/etc/skel/" . "é" x 60) {
                                    syscall(191, $p = $_, $n = "user.a=b", $v = "---", 3); print unpack "H*", $v }'
                                """)).as("extended attributes").isEqualTo("00ff0a00ff0a");
                assertThat(changes(booted, snapshot, null)).isEmpty();
            }
            daemon.client().snapshots().remove(snapshot);
        }
    }

    @OnEachLevel
    void aPatchBringsACopyOfTheWorkingDirectoryUpToDate(Isolation level, @TempDir Path copy) throws Exception {
        String before = "seq 30 >text; echo old >gone; seq 999 | gzip -n >binary; echo : >script";
        String after =
                "sed -i s/^15$/fifteen/ text; rm gone; seq 5 | gzip -n >binary; chmod +x script; mkdir -p a/b; echo new >'a/b/c d'; ln -s text link";
        String listing = "cksum text binary a/b/*; readlink link; test -x script; test ! -e gone";
        try (TemporarySandbox sandbox = daemon.fresh(level)) {
            sh(sandbox, before);
            String since = sandbox.snapshot().id();
            sh(sandbox, after + "; echo outside >/tmp/note");
            String expected = sh(sandbox, listing);
            sandbox.pause();

            try (InputStream patch = sandbox.patch(since, null)) {
                Files.copy(patch, copy.resolve("patch"));
            }

            assertThat(copy.resolve("patch")).content().contains("#   added /tmp/note\n", "-15\n+fifteen\n");
            Process git = new ProcessBuilder("sh", "-ec", before + "; git apply patch; " + listing)
                    .directory(copy.toFile())
                    .redirectErrorStream(true)
                    .start();
            assertThat(new String(git.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
                    .isEqualToIgnoringWhitespace(expected);
            assertThat(git.waitFor()).isZero();
            assertThat(sandbox.info().state()).isEqualTo(SandboxState.PAUSED);
            daemon.client().snapshots().remove(since);
        }
    }

    private static List<String> changes(Sandbox sandbox, String since, String until) {
        return sandbox.diff(since, until).stream()
                .map(change -> change.kind().name() + " " + change.path())
                .toList();
    }
}
