package dev.glovebox.tests.images;

import static dev.glovebox.tests.harness.Guests.failure;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Progress;
import dev.glovebox.isolation.assets.TarEntries;
import dev.glovebox.isolation.assets.TarReader;
import dev.glovebox.runtime.internal.image.ImageArchive;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What archives and layers come to, before any of it reaches the jail. */
@Tag("quick")
class LayersTest {
    @TempDir
    Path folder;

    @AfterEach
    void nothingIsWrittenUnderAName() {
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void whiteoutsHideOnlyLowerLayersWhereverTheyStand() throws IOException {
        Tar lower = new Tar()
                .file("a/gone", "1")
                .file("a/kept", "2")
                .file("b/c/old", "3")
                .file("d/e", "4");
        Tar upper = new Tar()
                .file("a/new", "5")
                .file("a/.wh.new", "")
                .file("a/.wh.gone", "")
                .file("b/c/fresh", "6")
                .file("b/.wh..wh..opq", "")
                .file(".wh.d", "")
                .file("nowhere/.wh.x", "")
                .file(".wh..wh.plnk/1", "");

        assertThat(files(lower, upper)).containsExactly("a/", "a/kept=2", "a/new=5", "b/", "b/c/", "b/c/fresh=6");
    }

    @Test
    void aFileAFolderAndALinkEachReplaceTheOthers() throws IOException {
        Tar lower =
                new Tar().file("a/x", "1").file("b", "2").file("target/y", "3").link("c", "target");
        Tar upper = new Tar().file("a", "4").folder("b", 0755).folder("c", 0755).file("c/.wh..wh..opq", "");

        assertThat(files(lower, upper)).containsExactly("a=4", "b/", "c/", "target/", "target/y=3");
    }

    @Test
    void aHardLinkKeepsItsContentWhenTheFirstNameGoes() throws IOException {
        Tar lower = new Tar().file("z", "old").hardLink("b", "z").hardLink("a", "./b");

        assertThat(files(lower, new Tar().file("z", "new"))).containsExactly("a=old", "b=>./a", "z=new");
    }

    @Test
    void absolutePathsAndLinksMeanTheImagesRoot() throws IOException {
        Tar lower = new Tar().folder("/usr/lib", 0755).link("lib", "/usr/lib").link("usr/up", "../lib");
        Tar upper = new Tar().file("lib/a", "1").file("/usr/up/b", "2");

        assertThat(files(lower, upper))
                .containsExactly("lib->/usr/lib", "usr/", "usr/lib/", "usr/lib/a=1", "usr/lib/b=2", "usr/up->../lib");
    }

    @Test
    void devicesAreLeftOut() throws IOException {
        Tar tar = new Tar()
                .add("disk", TarConstants.LF_BLK, 0666, "", new byte[0])
                .file("plain", "1");

        assertThat(files(tar)).containsExactly("plain=1");
    }

    @Test
    void layersReadAlikeInEveryFormThatToolsWrite() throws IOException {
        byte[] first = new Tar().file("a", "1").bytes();
        byte[] second = new Tar().file("b", "2").bytes();
        byte[] withoutEnd = Arrays.copyOf(new Tar().file("é", "3").bytes(), 513);
        TestImage image = new TestImage()
                .layer(first, first, "")
                .layer(second, Tar.zstd(second), "+zstd")
                .layer(withoutEnd)
                .layer(new byte[0])
                .layer(first);

        for (byte[] archive : List.of(
                image.saved("x:1"), image.layout("x:1"), Tar.gzip(image.saved("x:1")), Tar.zstd(image.layout("x:1")))) {
            assertThat(files(archive, null)).containsExactly("a=1", "b=2", "é=3");
        }
    }

    @Test
    void anOwnerMayTakeAll32Bits() {
        var entry = new TarArchiveEntry("a");
        entry.setUserId(4_294_967_294L);
        entry.setGroupId(3_000_000_000L);

        assertThat(new TarReader(new ByteArrayInputStream(Tar.gnuHeader(entry))).next())
                .returns(4_294_967_294L, TarArchiveEntry::getLongUserId)
                .returns(3_000_000_000L, TarArchiveEntry::getLongGroupId);
    }

    @Test
    void zstdMayStartWithAFrameToSkip() throws IOException {
        byte[] tar = new Tar().file("a", "1").bytes();
        byte[] stored = Bytes.concat(HexFormat.of().parseHex("502a4d180400000000000000"), Tar.zstd(tar));

        assertThat(files(new TestImage().layer(tar, stored, "+zstd").layout("x:1"), null))
                .containsExactly("a=1");
    }

    @Test
    void anIndexMayListOtherKindsOfContent() throws IOException {
        TestImage image = new TestImage().layer(new Tar().file("a", "1"));
        String digest = TestImage.digest(image.manifest());
        image.blobs.put(digest, image.manifest());
        var entries = List.of(
                Map.of("mediaType", "application/xml", "digest", TestImage.digest(new byte[0])),
                Map.of("mediaType", TestImage.MANIFEST, "digest", digest));
        Tar layout = new Tar().file("index.json", 0644, TestImage.json(Map.of("manifests", entries)));
        image.blobs.forEach((name, blob) -> layout.file("blobs/" + name.replace(':', '/'), 0644, blob));

        assertThat(files(layout.bytes(), "x")).containsExactly("a=1");
    }

    @Test
    void anEntryPointOfOneEmptyWordIsNone() throws IOException {
        byte[] saved = new TestImage().with("Entrypoint", List.of("")).saved("x:1");

        try (var archive = new ImageArchive(folder)) {
            assertThat(archive.read(new ByteArrayInputStream(saved), null)
                            .image()
                            .config()
                            .entrypoint())
                    .isEmpty();
        }
    }

    @Test
    void aNamePicksOneImageOfSeveralAndNamesOneThatHasNone() throws IOException {
        TestImage image = new TestImage().layer(new Tar().file("a", "1"));
        byte[] two = image.saved("one:latest", "two:2");

        assertThat(files(two, "one")).containsExactly("a=1");
        assertThat(failure(ErrorCode.INVALID_ARGUMENT, () -> files(two, null)))
                .contains("[one:latest, two:2]", "--name");
        assertThat(files(image.layout("1.0"), "mine")).containsExactly("a=1");
        assertThat(failure(ErrorCode.INVALID_ARGUMENT, () -> files(image.layout("1.0"), null)))
                .contains("--name");
    }

    static Stream<Arguments> badArchives() {
        TestImage good = new TestImage()
                .layer(new Tar().file("a", "CONTENT".repeat(1000)))
                .with("User", "WHO");
        byte[] saved = good.saved("x:1");
        byte[] packed = Tar.gzip(saved);
        return Stream.of(
                Arguments.of("reaches outside the root", layer(new Tar().file("a/../../b", ""))),
                Arguments.of("reaches outside the root", layer(new Tar().hardLink("a", "../b"))),
                Arguments.of(
                        "'a/b' reaches outside",
                        layer(new Tar().link("a", "../..").file("a/b", ""))),
                Arguments.of(
                        "'a/b' reaches outside",
                        layer(new Tar().link("a", "/srv").file("a/b", ""))),
                Arguments.of("no file of the image", layer(new Tar().hardLink("a", "/etc/passwd"))),
                Arguments.of(
                        "no file of the image",
                        layer(new Tar().folder("a", 0755).hardLink("a/b", "a"))),
                Arguments.of("not a folder", layer(new Tar().link("a", "a").file("a/b", ""))),
                Arguments.of("not a folder", layer(new Tar().file("a", "").file("a/b", ""))),
                Arguments.of("longer than 4096", layer(new Tar().file("a/".repeat(2100) + "b", ""))),
                Arguments.of("longer than 255", layer(new Tar().file("a".repeat(256), ""))),
                Arguments.of(
                        "header is larger",
                        layer(new Tar().add("x", TarConstants.LF_GNUTYPE_LONGNAME, 0, "", new byte[2 << 20]))),
                Arguments.of("cut short", Arrays.copyOf(saved, 3000)),
                Arguments.of("cut short", Arrays.copyOf(saved, saved.length - 1024)),
                Arguments.of("cut short", Arrays.copyOf(packed, packed.length - 4)),
                Arguments.of("cut short", new byte[0]),
                Arguments.of("the content of layer 1 should have the digest", changed(saved, "CONTENT", "CHANGED")),
                Arguments.of("its configuration should have the digest", changed(saved, "WHO", "YOU")),
                Arguments.of("its configuration should have the digest", changed(good.layout("x:1"), "WHO", "YOU")),
                Arguments.of("linux/arm64", new TestImage().cpu("arm64").saved("x:1")),
                Arguments.of("linux/arm64", new TestImage().cpu("arm64").layout("x:1")),
                Arguments.of("NUL", new TestImage().with("Env", List.of("A=\0")).saved("x:1")),
                Arguments.of("docker export", new Tar().file("bin/sh", "").bytes()),
                Arguments.of(
                        "manifest.json is not JSON",
                        new Tar().file("manifest.json", "[".repeat(9999)).bytes()),
                Arguments.of(
                        "lacks 'etc/passwd'",
                        new Tar()
                                .file("manifest.json", "[{\"Config\":\"etc/passwd\"}]")
                                .bytes()),
                Arguments.of(
                        "not a sha256",
                        new Tar()
                                .file("index.json", "{\"manifests\":[{\"digest\":\"../x\"}]}")
                                .bytes()));
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource
    void badArchives(String cause, byte[] archive) {
        assertThat(failure(ErrorCode.INVALID_ARGUMENT, () -> files(archive, null)))
                .contains(cause);
    }

    @Test
    void whatIsPastALimitIsRefusedAtOnce() {
        byte[] huge = new TestImage().layer(Tar.claiming(33L << 30)).saved("x:1");
        TestImage tall = new TestImage();
        for (int i = 0; i < 257; i++) {
            tall.layer(new byte[0]);
        }

        assertThat(failure(ErrorCode.TOO_LARGE, () -> files(huge, null))).contains("layer 1", "32");
        assertThat(failure(ErrorCode.TOO_LARGE, () -> files(tall.saved("x:1"), null)))
                .contains("256 layers");
    }

    private static byte[] layer(Tar tar) {
        return new TestImage().layer(tar).saved("x:1");
    }

    private static byte[] changed(byte[] bytes, String from, String to) {
        return new String(bytes, ISO_8859_1).replaceFirst(from, to).getBytes(ISO_8859_1);
    }

    private List<String> files(Tar... layers) throws IOException {
        TestImage image = new TestImage();
        Stream.of(layers).forEach(image::layer);
        return files(image.saved("x:1"), null);
    }

    private List<String> files(byte[] bytes, String name) throws IOException {
        try (var archive = new ImageArchive(folder)) {
            List<String> all = archive.read(new ByteArrayInputStream(bytes), name)
                    .image()
                    .unpack(folder, Progress.NONE, LayersTest::list);
            List<String> added = List.of("dev/", "etc/", "proc/", "run/", "sys/", "tmp/");
            assertThat(all).containsAll(added);
            return all.stream().filter(path -> !added.contains(path)).toList();
        }
    }

    private static List<String> list(TarEntries entries) {
        List<String> found = new ArrayList<>();
        try {
            for (TarArchiveEntry entry; (entry = entries.next()) != null; ) {
                String kind = entry.isDirectory() ? "/" : entry.isLink() ? "=>" : entry.isSymbolicLink() ? "->" : "=";
                found.add(entry.getName().substring(2)
                        + kind
                        + entry.getLinkName()
                        + new String(entries.content().readAllBytes(), UTF_8));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return found;
    }
}
