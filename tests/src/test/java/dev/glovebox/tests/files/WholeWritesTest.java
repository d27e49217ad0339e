package dev.glovebox.tests.files;

import static dev.glovebox.tests.harness.Guests.failure;
import static dev.glovebox.tests.harness.Guests.script;
import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.Guests.shAsRoot;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Change;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileWatch;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.SandboxFiles;
import dev.glovebox.client.Volumes;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** A write that fails, is cut off or races leaves the old content or the new, and nothing else. */
class WholeWritesTest {
    private static final int MIB = 1 << 20;
    private static final String NO_DRAFTS = "test ! -e /.glovebox-drafts -a ! -e /dev/shm/.glovebox-drafts";

    private final TestDaemon daemon = TestDaemon.shared();
    private final String folder = "/tmp/" + Ids.next();

    @OnEachLevel
    void anUploadThatBreaksOffOrIsKilledKeepsTheOldContent(Isolation level) {
        try (var sandbox = daemon.fresh(level)) {
            in(sandbox, "echo old >plain; echo old >linked; ln linked twin");
            for (String name : List.of("plain", "linked", "new/file")) {
                var upload = new Held(sandbox, folder + "/" + name, 'A');
                upload.end.complete(false);
                assertThat(upload.result).failsWithin(TestDaemon.PATIENCE);
                awaitNoDrafts(sandbox);
            }
            var killed = new Held(sandbox, folder + "/plain", 'A');
            shAsRoot(sandbox, "kill -9 $(grep -lx 'PPid:.1' /proc/*/status | cut -d/ -f3 | grep -vx $$)");
            killed.end.complete(true);

            assertThat(killed.result).failsWithin(TestDaemon.PATIENCE);
            awaitNoDrafts(sandbox);
            assertThat(in(sandbox, "echo $(ls -A; cat *)")).isEqualTo("linked plain twin old old old");
        }
    }

    @OnEachLevel
    void aDiffSeesAnUploadAsADraftAndAPauseUndoesIt(Isolation level) {
        try (var sandbox = daemon.fresh(level)) {
            in(sandbox, "echo old >file");
            var upload = new Held(sandbox, folder + "/file", 'A');

            assertThat(sandbox.diff(null, null))
                    .extracting(Change::path)
                    .contains("/.glovebox-drafts")
                    .filteredOn(path -> !path.startsWith("/.glovebox-drafts"))
                    .containsExactly(folder, folder + "/file");
            sandbox.pause();
            upload.end.complete(true);
            assertThat(upload.result)
                    .failsWithin(TestDaemon.PATIENCE)
                    .withThrowableThat()
                    .withMessageContaining("is paused");
            sandbox.resume();

            awaitNoDrafts(sandbox);
            assertThat(in(sandbox, "head -c 9 file")).isEqualTo("old");
        }
    }

    @OnEachLevel
    void ofTwoRacingUploadsOneWinsWhole(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);
        in(sandbox, "echo old >linked; ln linked twin");
        for (String name : List.of("new", "linked")) {
            List<Held> uploads =
                    List.of(new Held(sandbox, folder + "/" + name, 'A'), new Held(sandbox, folder + "/" + name, 'B'));
            uploads.forEach(upload -> upload.end.complete(true));
            uploads.forEach(upload -> upload.result.join());

            assertThat(in(sandbox, "tr -s AB <%s; wc -c <%1$s".formatted(name))).isIn("A2097152", "B3145728");
        }
    }

    @OnEachLevel
    void ownersModesAndLinksStay(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);
        in(sandbox, """
                for f in own hard target readonly; do echo older >$f; done; chmod 750 own; chmod 444 readonly
                ln hard twin; ln -s target link; ln -s made dangling; mkfifo fifo
                python3 -c 'import os; os.setxattr("own", "user.note", b"kept")'
                sudo sh -c 'mkdir closed group; echo older >closed/open; echo older >roots; chmod 666 closed/open roots
                    chgrp daemon group; chmod 2777 group'""");
        SandboxFiles files = sandbox.files();

        for (String name : List.of("own", "hard", "link", "dangling", "closed/open", "roots", "group/new")) {
            files.writeText(folder + "/" + name, "new ");
        }
        for (String name : List.of("own", "group/large")) {
            files.writeText(folder + "/" + name, "n".repeat(MIB));
        }
        sandbox.files("root").writeText(folder + "/own", "root ");
        sandbox.files("root").writeText("/etc/hosts", files.readText("/etc/hosts", MIB) + "# " + folder + "\n");
        files.writeText("/dev/null", "gone");
        sandbox.start(script("cd %s; exec 3<>fifo; touch reading; head -c 4 <&3 >piped".formatted(folder)));
        in(sandbox, "until test -e reading; do sleep .05; done");
        files.writeText(folder + "/fifo", "pipe");
        in(sandbox, "until test -s piped; do sleep .05; done");

        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> files.writeText(folder + "/readonly", "new"));
        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> files.writeText(folder + "/closed/new", "new"));
        assertThat(
                        in(
                                sandbox,
                                "grep -q $PWD /run/glovebox/covers/etc/hosts; cat own twin target made closed/open roots piped readonly"))
                .isEqualTo("root new new new new new pipeolder");
        assertThat(in(sandbox, "echo $(stat -c %U:%G:%a:%h own hard roots group/*; readlink link dangling)"))
                .isEqualTo(
                        "user:user:750:1 user:user:644:2 root:root:666:1 user:daemon:644:1 user:daemon:644:1 target made");
        assertThat(in(sandbox, "python3 -c 'import os; print(os.getxattr(\"own\", \"user.note\"))'"))
                .isEqualTo("b'kept'");
    }

    @OnEachLevel
    void aWatchSeesAnUploadAsAWrite(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);
        in(sandbox, "echo old | tee old >large");
        List<String> seen = new ArrayList<>();
        try (FileWatch watch = sandbox.files().watch(folder, true)) {
            sandbox.files().writeText(folder + "/old", "new");
            sandbox.files().writeText(folder + "/new", "new");
            sandbox.files().writeText(folder + "/large", "n".repeat(MIB));
            sandbox.files().makeDirectory(folder + "/end");
            Stream.generate(watch::next)
                    .takeWhile(event -> !event.name().equals("end"))
                    .forEach(event -> seen.add(event.kind() + " " + event.name()));
        }
        assertThat(seen.stream().distinct()).containsExactly("WRITE old", "CREATE new", "WRITE new", "WRITE large");
    }

    @OnEachLevel
    void anArchiveThatIsCutOrDoesNotFitChangesNothing(Isolation level) throws IOException {
        Sandbox sandbox = daemon.sandbox(level);
        SandboxFiles files = sandbox.files();
        in(sandbox, "mkdir sub taken; echo old >a; echo old >sub/b; sudo mkdir closed; ln -s sub via");
        String state = "echo $(find . | sort; head -c 9 a sub/b)";
        String before = in(sandbox, state);
        byte[] whole = tar(1024, "a", "fresh/c", "sub/b");

        for (int length : new int[] {0, 1536, 2000, 4000, 3 * 1536}) {
            failure(ErrorCode.INVALID_ARGUMENT, () -> files.extract(folder, stream(Arrays.copyOf(whole, length))));
        }
        failure(ErrorCode.INVALID_ARGUMENT, () -> files.extract(folder, stream(tar(MIB, "a", "../out"))));
        failure(ErrorCode.IS_A_DIRECTORY, () -> files.extract(folder, stream(tar(1, "a", "taken", "sub/b"))));
        failure(ErrorCode.NOT_A_DIRECTORY, () -> files.extract(folder, stream(tar(1, "sub/b", "a/below"))));
        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> files.extract(folder, stream(tar(1, "a", "closed/d", "z"))));
        assertThat(in(sandbox, NO_DRAFTS + " && " + state)).isEqualTo(before);

        files.extract(folder, stream(tar(2, "./a", "via/b", "fresh//deep/c", "own->taken", "own/d")));
        files.extract("/", stream(tar(2, "dev/shm" + folder + "/e")));
        assertThat(in(sandbox, "cat a sub/b fresh/deep/c taken/d /dev/shm$PWD/e; test -L via -a -L own"))
                .isEqualTo("x".repeat(10));
        files.remove("/dev/shm" + folder);
    }

    @OnEachLevel
    void namesThatAreNotUtf8StayApart(Isolation level) throws IOException {
        Sandbox sandbox = daemon.sandbox(level);
        in(sandbox, """
                mkdir odd; cd odd; long=$(printf n%.0s {1..120})
                for name in $'\\xe8' $'\\xe9' $'\\xc3\\xa9'; do echo 1 >$name; ln -s $name $name$long; done
                mkdir ../text; cp -a *$'\\xa9'* ../text; tar -C .. --format=pax -cf ../pax text""");
        SandboxFiles files = sandbox.files();

        try (InputStream ours = files.archive(folder + "/odd");
                InputStream pax = files.read(folder + "/pax")) {
            files.extract(folder + "/back", ours);
            files.extract(folder + "/back", pax);
        }

        assertThat(in(sandbox, "for it in odd text; do diff -r --no-dereference $it back/$it; ls $it | wc -l; done"))
                .isEqualTo("6\n2");
    }

    @OnEachLevel
    void aMoveBetweenMountsThatFailsKeepsBothEnds(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);
        String there = "/dev/shm" + folder;
        in(sandbox, """
                mkdir -p /dev/shm$PWD/empty tree/locked; echo old >/dev/shm$PWD/file; echo new >secret; chmod 0 secret
                echo new >good; echo in >tree/a; echo in >tree/locked/b; chmod 555 tree/locked
                sudo sh -c 'mkdir closed; echo new >closed/file'""");
        SandboxFiles files = sandbox.files();

        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> files.move(folder + "/secret", there + "/file"));
        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> files.move(folder + "/closed/file", there + "/file"));
        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> files.move(folder + "/tree", there + "/empty"));
        failure(ErrorCode.INVALID_ARGUMENT, () -> sandbox.files("root").move("/etc/hosts", there + "/file"));

        String state = "echo $(find . -type f | sort; cd /dev/shm$PWD; find . -type f | sort; cat file); " + NO_DRAFTS;
        assertThat(in(sandbox, state)).isEqualTo("./closed/file ./good ./secret ./tree/a ./tree/locked/b ./file old");
        in(sandbox, "chmod 755 tree/locked");
        files.move(folder + "/good", there + "/file");
        files.move(folder + "/tree", there + "/empty");
        assertThat(in(sandbox, state)).isEqualTo("./closed/file ./secret ./empty/a ./empty/locked/b ./file new");
        files.remove(there);
    }

    @OnEachLevel
    void aPathWithoutANameIsNeitherRemovedNorMoved(Isolation level) {
        try (var sandbox = daemon.fresh(level)) {
            sh(sandbox, "mkdir x; echo kept >x/file");
            SandboxFiles files = sandbox.files();

            for (String path : List.of("", ".", "./", "..", "/", "//", "~", "~/", "x/.", "x/..", "x/.//")) {
                failure(ErrorCode.INVALID_ARGUMENT, () -> files.remove(path));
                failure(ErrorCode.INVALID_ARGUMENT, () -> files.move(path, "/dev/shm/moved"));
                failure(ErrorCode.INVALID_ARGUMENT, () -> files.move("x/file", path));
            }

            assertThat(sh(sandbox, "cat x/file")).isEqualTo("kept");
            files.remove("./x/");
            sh(sandbox, "test ! -e x");
        }
    }

    @OnEachLevel
    void aVolumeKeepsItsContentWhenAnImportOrAWriteDoesNotFit(Isolation level) throws IOException {
        Volumes volumes = daemon.client().volumes();
        String name = volumes.create(Ids.next(), 16 * Sizes.MIB).name();
        try {
            byte[] large = tar(20 * MIB, "f");
            volumes.importTar(name, List.of(level), out -> out.write(tar(3, "f")));

            assertThat(failure(
                            ErrorCode.DISK_FULL,
                            () -> volumes.importTar(name, List.of(level), out -> out.write(large))))
                    .contains("Volume " + name);
            failure(
                    ErrorCode.INVALID_ARGUMENT,
                    () -> volumes.importTar(name, List.of(level), out -> out.write(large, 0, 3 * MIB)));

            try (var sandbox = daemon.fresh(TestDaemon.spec(level).volume(new VolumeMount(name, "/data", false)))) {
                String state = "cd /data; echo $(ls -A; head -c 9 f)";
                assertThat(sh(sandbox, state)).isEqualTo("f xxx");
                failure(ErrorCode.DISK_FULL, () -> sandbox.files().write("/data/f", stream(large)));
                assertThat(sh(sandbox, state + "; ln f g")).isEqualTo("f xxx");
                sandbox.files().writeText("/data/g", "linked");
                assertThat(sh(sandbox, state)).isEqualTo("f g linked");
            }
        } finally {
            volumes.remove(name);
        }
    }

    @OnEachLevel
    void aDownloadThatIsCutSaysWhy(Isolation level) throws IOException {
        try (var sandbox = daemon.fresh(level)) {
            in(sandbox, "truncate -s 100G huge");
            try (InputStream paused = sandbox.files().archive(folder + "/huge")) {
                sandbox.pause();
                failure(ErrorCode.SANDBOX_PAUSED, () -> paused.transferTo(OutputStream.nullOutputStream()));
            }
            sandbox.resume();
            try (InputStream removed = sandbox.files().read(folder + "/huge")) {
                sandbox.remove();
                assertThatThrownBy(() -> removed.transferTo(OutputStream.nullOutputStream()))
                        .isInstanceOf(GloveboxException.class)
                        .hasMessageContaining("was removed");
            }
        }
    }

    private String in(Sandbox sandbox, String script) {
        return sh(sandbox, "set -e; mkdir -p %1$s; cd %1$s; %2$s".formatted(folder, script));
    }

    private static void awaitNoDrafts(Sandbox sandbox) {
        await().atMost(TestDaemon.PATIENCE)
                .until(() -> sandbox.run("sh", "-c", NO_DRAFTS).exit().code() == 0);
    }

    private static InputStream stream(byte[] bytes) {
        return new ByteArrayInputStream(bytes);
    }

    /** Files of this many letters each. A name with an arrow is a link. */
    private static byte[] tar(int size, String... names) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(bytes)) {
            for (String name : names) {
                String[] link = name.split("->", -1);
                var entry = new TarArchiveEntry(
                        link[0], link.length > 1 ? TarConstants.LF_SYMLINK : TarConstants.LF_NORMAL);
                entry.setLinkName(link.length > 1 ? link[1] : "");
                entry.setSize(link.length > 1 ? 0 : size);
                tar.putArchiveEntry(entry);
                tar.write("x".repeat((int) entry.getSize()).getBytes(UTF_8));
                tar.closeArchiveEntry();
            }
        }
        return bytes.toByteArray();
    }

    /** An upload of which the guest has got a part. It goes on to 2 MiB of A or 3 MiB of B if told to, or breaks. */
    private static final class Held extends InputStream {
        final CompletableFuture<Boolean> end = new CompletableFuture<>();
        final CompletableFuture<Void> result;

        Held(Sandbox sandbox, String path, char letter) {
            String line = String.valueOf(letter).repeat(MIB);
            var start = new SequenceInputStream(stream(line.getBytes(UTF_8)), this);
            var content = new SequenceInputStream(
                    start, stream(line.repeat(letter - 'A' + 1).getBytes(UTF_8)));
            result = CompletableFuture.runAsync(() -> sandbox.files().write(path, content), Thread::startVirtualThread);
            shAsRoot(sandbox, """
                    until head -qc1 %s /.glovebox-drafts/*/* 2>/dev/null | grep -q %s; do sleep .05; done""".formatted(path, letter));
        }

        @Override
        public int read() throws IOException {
            return read(new byte[1], 0, 1);
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (!end.join()) {
                throw new IOException("The source broke.");
            }
            return -1;
        }
    }
}
