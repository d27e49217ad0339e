package dev.glovebox.isolation.qemu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Sizes;
import dev.glovebox.isolation.Confinement;
import dev.glovebox.isolation.HeapMeter;
import dev.glovebox.isolation.MachineSpec.Mount;
import dev.glovebox.isolation.TestMachines;
import dev.glovebox.isolation.TestMachines.Running;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What is particular to virtual machines, on real guests. */
@ParameterizedClass
@MethodSource("levels")
@Timeout(300)
@Tag("guest")
class QemuBackendTest {
    @Parameter
    Isolation level;

    @TempDir
    Path folder;

    private TestMachines machines;

    /** The threat model rests on these tests, so they run also where the others are narrowed to gVisor. */
    static Stream<Isolation> levels() {
        return Stream.concat(
                Stream.of(Isolation.EMULATED), TestMachines.levels().filter(Isolation.MICROVM::equals));
    }

    @BeforeEach
    void open() {
        machines = TestMachines.of(level, folder);
    }

    @AfterEach
    void close() {
        machines.close();
    }

    @Test
    void theEngineIsConfined() throws IOException {
        Confinement.check(machines.start());
    }

    @Test
    void rootCannotWriteToTheDeviceOfTheImageOrOfAReadOnlyVolume() throws IOException {
        Path volume = machines.volume(Sizes.MIB);
        Running guest = machines.start(new Mount(volume, "/data", true));
        List<String> before = List.of(hashOfStart(guest.spec().image().path()), hashOfStart(volume));

        for (String device : List.of("/dev/vda", "/dev/vdc")) {
            assertThat(guest.run("root", "blockdev --setrw %1$s; echo canary | dd of=%1$s conv=fsync".formatted(device))
                            .output())
                    .containsPattern("Operation not permitted|Read-only|Input/output error");
        }

        assertThat(List.of(hashOfStart(guest.spec().image().path()), hashOfStart(volume)))
                .isEqualTo(before);
    }

    @Test
    void aRawDiskThatStartsLikeQcow2StaysRaw() throws IOException {
        Path volume = machines.volume(Sizes.MIB);
        Running writer = machines.start(new Mount(volume, "/data", false));
        // Ext4 leaves its first kilobyte alone.
        writer.sh("echo kept >/data/file; printf 'QFI\\373\\0\\0\\0\\3' | dd of=/dev/vdc conv=fsync");
        end(writer);

        Running reader = machines.start(new Mount(volume, "/data", true));

        assertThat(reader.sh("head -c3 /dev/vdc; cat /data/file; ls -A /data")).isEqualTo("QFIkept\nfile");
    }

    @Test
    void aSecondCaptureStoresOnlyWhatChanged() throws IOException {
        Running guest = machines.start();
        guest.sh("yes | head -c 20M >/large");
        Path first = machines.capture(guest);
        guest.sh("echo small >/small");

        Path second = machines.capture(guest);

        // The file is in the first one twice: on the disk, and in the guest's cache.
        assertThat(sizeBeyond(machines.capture(machines.start()), first)).isGreaterThan(35 * Sizes.MIB);
        assertThat(sizeBeyond(first, second)).isLessThan(8 * Sizes.MIB);
    }

    @Test
    void forksShareOneMemoryFile() throws IOException {
        Path capture = machines.capture(machines.start());

        Path first = memoryFile(machines.restore(capture));
        Path second = memoryFile(machines.restore(capture));

        assertThat(Files.isSameFile(first, second)).isTrue();
    }

    @Test
    void aLongChainOfCapturesStaysShallowAndWhole() throws IOException {
        Running guest = machines.start();
        Path capture = folder;
        int cycles = 2 * DiskChain.MAX_DEPTH + 1;
        for (int i = 0; i < cycles; i++) {
            guest.sh("echo %1$d >/file%1$d".formatted(100 + i));
            capture = machines.capture(guest);
            assertThat(VmManifest.read(capture).disk()).hasSizeLessThanOrEqualTo(DiskChain.MAX_DEPTH);
            if (i == DiskChain.MAX_DEPTH / 2) {
                guest = machines.restore(capture);
            }
        }

        assertThat(machines.restore(capture)
                        .sh("echo 3 >/proc/sys/vm/drop_caches; cat /file*")
                        .lines())
                .isEqualTo(IntStream.range(100, 100 + cycles)
                        .mapToObj(Integer::toString)
                        .toList());
    }

    @Test
    void aVolumeIsMountedAfreshOnlyIfItHasChanged() throws IOException {
        Mount mount = new Mount(machines.volume(Sizes.MIB), "/data", false);
        Running source = machines.start(mount);
        source.sh("mkfifo /tmp/ask /tmp/answer; echo one >/data/log");
        String holder = "exec 3>>/data/log; while read x </tmp/ask; do echo $x >&3; echo $? >/tmp/answer; done";
        source.guest().start(CommandSpec.of("sh", "-c", holder).withDetached(true));
        source.sh("echo two >/tmp/ask; cat /tmp/answer");
        Path capture = Files.createDirectory(folder.resolve("paused"));
        source.guest().beforeCapture();
        source.machine().capture(capture);
        source.hangUp();
        source.machine().destroy();

        Running resumed = machines.restore(capture, mount);
        assertThat(resumed.sh("echo three >/tmp/ask; cat /tmp/answer; echo new >/data/new"))
                .isEqualTo("0");
        end(resumed);
        Running rolledBack = machines.restore(capture, mount);
        assertThat(rolledBack.sh("echo stale >/tmp/ask; cat /tmp/answer; echo four >>/data/log"))
                .isEqualTo("1");
        end(rolledBack);

        assertThat(machines.start(mount).sh("cat /data/log /data/new").lines())
                .containsExactly("one", "two", "three", "four", "new");
    }

    @Test
    void theExportFollowsRenamedAndReplacedFoldersAndRefusesADecoy() throws IOException {
        Running guest = machines.start();
        guest.sh("mv /etc/skel /etc/moved; rm /etc/moved/.profile; rm -r /etc/apt; mkdir /etc/apt; echo >/etc/apt/own");

        assertThat(export(guest))
                .contains("etc/.wh.skel", "etc/moved/.bashrc", "etc/apt/.wh.apt.conf.d", "etc/apt/own")
                .doesNotContain("etc/moved/.profile", "etc/passwd");

        // The image has no mount program, so this makes the system call.
        guest.sh("perl -e '@a = qw(/dev/vdb /mnt ext4); syscall(165, @a, 0, 0) and die $!'");
        guest.sh("mv /mnt/upper /mnt/hidden; mkdir /mnt/upper");
        assertThatThrownBy(() -> export(guest)).hasMessageContaining("tampered");
    }

    @Test
    void theClockIsRightAfterTheGuestHasStoodStill() throws IOException {
        Running guest = machines.start();
        guest.sh("date -s '1 hour ago'");

        machines.capture(guest);

        long before = Instant.now().getEpochSecond();
        assertThat(Long.parseLong(guest.sh("date +%s")))
                .isBetween(before - 30, Instant.now().getEpochSecond() + 30);
    }

    @Test
    void aKernelPanicEndsTheMachineAndIsNamed() throws IOException {
        Running guest = machines.start();

        guest.guest()
                .start(CommandSpec.of("sh", "-c", "read x; printf '\\0\\n' >/dev/ttyS0; echo c >/proc/sysrq-trigger")
                        .withStdin(true))
                .stdin()
                .close();

        assertThat(guest.machine().ended())
                .succeedsWithin(Duration.ofMinutes(2))
                .asString()
                .contains("Kernel panic");
    }

    private List<String> export(Running guest) throws IOException {
        var layer = new ByteArrayOutputStream();
        machines.backend().exportChanges(machines.spec(), machines.capture(guest), layer, HeapMeter.unlimited());
        List<String> names = new ArrayList<>();
        try (var tar = new TarArchiveInputStream(new ByteArrayInputStream(layer.toByteArray()))) {
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                names.add(entry.getName());
            }
        }
        return names;
    }

    private static void end(Running running) {
        running.guest().beforeCapture();
        running.hangUp();
        running.machine().destroy();
    }

    private static Path memoryFile(Running running) {
        return new MachineFiles(running.spec().folder()).file(MachineFiles.MEMORY);
    }

    /** What a capture takes on the disk beside another one. */
    private static long sizeBeyond(Path other, Path capture) throws IOException {
        long size = 0;
        for (Path file : MoreFiles.listFiles(capture)) {
            Path twin = other.resolve(file.getFileName());
            size += Files.exists(twin) && Files.isSameFile(file, twin) ? 0 : Files.size(file);
        }
        return size;
    }

    private static String hashOfStart(Path file) throws IOException {
        return MoreFiles.asByteSource(file)
                .slice(0, Sizes.MIB)
                .hash(Hashing.sha256())
                .toString();
    }
}
