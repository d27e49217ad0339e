package dev.glovebox.cli.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TarUnpackerTest {
    private static final Overwrites FORCED = new Overwrites(CopyRecord.none(), true);

    @TempDir
    Path folder;

    private Path outside;
    private Path canary;
    private Path target;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes, "UTF-8");

    @BeforeEach
    void plantACanary() throws IOException {
        outside = Files.createDirectory(folder.resolve("outside"));
        canary = Files.writeString(outside.resolve("canary"), "whole");
        target = folder.resolve("target");
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        add("top/", TarConstants.LF_DIR, "");
    }

    @AfterEach
    void nothingOutsideHasChanged() throws IOException {
        assertThat(canary).hasContent("whole");
        assertThat(outside.toFile().list()).containsExactly("canary");
        assertThat(folder.toFile().list()).isSubsetOf("outside", "target", "source");
    }

    private void add(String name, byte kind, String contentOrLink) throws IOException {
        var entry = new TarArchiveEntry(name, kind, true);
        byte[] content = kind == TarConstants.LF_NORMAL ? contentOrLink.getBytes(UTF_8) : new byte[0];
        entry.setSize(content.length);
        entry.setMode(06755);
        entry.setLinkName(content.length == 0 ? contentOrLink : "");
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
    }

    private void file(String name, String content) throws IOException {
        add(name, TarConstants.LF_NORMAL, content);
    }

    private void unpack() throws IOException {
        tar.finish();
        new TarUnpacker(new ByteArrayInputStream(bytes.toByteArray()), 100, 10, FORCED).unpackAs(target);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "../outside/canary",
                "top/../outside/canary",
                "top/a/../../outside/new",
                "outside/canary",
                "ABSOLUTE"
            })
    void refusesANameOutsideWhatWasAskedFor(String name) throws IOException {
        file(name.replace("ABSOLUTE", canary.toString()), "changed");

        assertThatThrownBy(this::unpack).hasMessageContaining("The copy was stopped");
    }

    @Test
    void writesNothingThroughALinkFromTheArchive() throws IOException {
        add("top/link", TarConstants.LF_SYMLINK, outside.toString());
        file("top/link/canary", "changed");

        assertThatThrownBy(this::unpack).hasMessageContaining("is a link");
    }

    @Test
    void writesNothingThroughALinkThatWasThere() throws IOException {
        Files.createSymbolicLink(Files.createDirectory(target).resolve("link"), outside);
        add("top/link/", TarConstants.LF_DIR, "");

        assertThatThrownBy(this::unpack).hasMessageContaining("is a link");
    }

    @Test
    void replacesLinksInsteadOfWritingToWhatTheyShare() throws IOException {
        Files.createLink(Files.createDirectory(target).resolve("hard"), canary);
        add("top/soft", TarConstants.LF_SYMLINK, canary.toString());
        file("top/soft", "changed");
        file("top/hard", "changed");

        unpack();

        assertThat(target.resolve("soft")).hasContent("changed");
        assertThat(target.resolve("hard")).hasContent("changed");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ABSOLUTE", "top/../outside/canary", "top/soft", "top/folder/canary", "top/earlier"})
    void linksHardOnlyToItsOwnFiles(String original) throws IOException {
        Files.writeString(Files.createDirectory(target).resolve("earlier"), "the user's");
        add("top/soft", TarConstants.LF_SYMLINK, canary.toString());
        add("top/folder", TarConstants.LF_SYMLINK, outside.toString());
        add("top/hard", TarConstants.LF_LINK, original.replace("ABSOLUTE", canary.toString()));

        assertThatThrownBy(this::unpack).hasMessageContaining("The copy was stopped");
        assertThat(target.resolve("hard")).doesNotExist();
    }

    @Test
    void makesNoDeviceAndNoSetIdFileAndKeepsHardLinks() throws IOException {
        add("top/device", TarConstants.LF_CHR, "");
        add("top/pipe", TarConstants.LF_FIFO, "");
        file("top/program", "x");
        add("top/same", TarConstants.LF_LINK, "top/program");

        unpack();

        assertThat(target.toFile().list()).containsExactlyInAnyOrder("program", "same");
        assertThat((int) Files.getAttribute(target.resolve("program"), "unix:mode") & 07777)
                .isEqualTo(0755);
        assertThat(Files.isSameFile(target.resolve("program"), target.resolve("same")))
                .isTrue();
    }

    @Test
    void stopsPastTheSizeLimitAndChangesNothing() throws IOException {
        Files.writeString(Files.createDirectory(target).resolve("b"), "old");
        file("top/a", "x".repeat(100));
        file("top/b", "x");

        assertThatThrownBy(this::unpack).hasMessageContaining("--max-size");
        assertThat(target.resolve("b")).hasContent("old");
        assertThat(target.toFile().list()).containsExactly("b");
    }

    @Test
    void stopsPastTheLimitOnEntries() throws IOException {
        for (int i = 0; i < 10; i++) {
            file("top/" + i, "");
        }

        assertThatThrownBy(this::unpack).hasMessageContaining("more than 10 files");
    }

    @Test
    void refusesANameThatIsNotUtf8() throws IOException {
        var latin = new ByteArrayOutputStream();
        try (var out = new TarArchiveOutputStream(latin, "ISO-8859-1")) {
            out.putArchiveEntry(new TarArchiveEntry("caf\u00e9"));
            out.closeArchiveEntry();
        }
        var unpacker = new TarUnpacker(new ByteArrayInputStream(latin.toByteArray()), 100, 10, FORCED);

        assertThatThrownBy(() -> unpacker.unpackInto(target)).hasMessageContaining("is not UTF-8");
    }

    @Test
    void refusesAHugeHeader() throws IOException {
        var entry = new TarArchiveEntry("top/file");
        entry.addPaxHeader("comment", "n".repeat(1 << 20));
        tar.putArchiveEntry(entry);
        tar.closeArchiveEntry();

        assertThatThrownBy(this::unpack).hasMessageContaining("headers are longer");
    }

    @Test
    void givesBackWhatThePackerTook() throws IOException {
        Path source = folder.resolve("source");
        String name = "a b 😀" + "n".repeat(150);
        Files.writeString(Files.createDirectories(source.resolve("locked")).resolve(name), "text");
        Files.setPosixFilePermissions(source.resolve("locked"), PosixFilePermissions.fromString("rwxr-x--x"));
        Files.createSymbolicLink(source.resolve("link"), outside);
        var packed = new ByteArrayOutputStream();

        TarPacker.pack(source, "any", CopyRecord.none(), packed);
        new TarUnpacker(new ByteArrayInputStream(packed.toByteArray()), 100, 10, FORCED).unpackAs(target);

        assertThat(target.resolve("locked").resolve(name)).hasContent("text");
        assertThat(Files.getPosixFilePermissions(target.resolve("locked")))
                .isEqualTo(PosixFilePermissions.fromString("rwxr-x--x"));
        assertThat(Files.readSymbolicLink(target.resolve("link"))).isEqualTo(outside);
        assertThat(packed.toString(UTF_8)).doesNotContain("whole");
    }
}
