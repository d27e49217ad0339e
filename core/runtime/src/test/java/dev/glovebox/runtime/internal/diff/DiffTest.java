package dev.glovebox.runtime.internal.diff;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Layers are made by GNU tar, and patches applied by git. */
class DiffTest {
    @TempDir
    Path folder;

    @BeforeEach
    void makeImage() throws Exception {
        sh(
                "mkdir -p image/etc image/var/log/old; echo one >image/etc/a; echo two >image/etc/b; : >image/var/log/old/x");
    }

    @Test
    void comparesALayerWithTheImageByContentModeAndOwner() throws Exception {
        Path layer = layer("new", """
                mkdir -p etc var/log; cp ../image/etc/b etc/; echo ONE >etc/a; touch -r ../image/etc/a etc/a
                touch etc/.wh.never-there var/log/.wh..wh..opq var/log/new
                """);

        assertThat(changes(null, layer))
                .containsExactly(
                        "CHANGED /etc/a", "ADDED /var/log/new", "REMOVED /var/log/old", "REMOVED /var/log/old/x");
        sh("tar -C new --owner=7 --group=0 --no-recursion -cf owned.tar etc etc/b");
        assertThat(changes(null, folder.resolve("owned.tar"))).containsExactly("CHANGED /etc", "CHANGED /etc/b");
    }

    @Test
    void seesTheImageAgainWhereOnlyTheOlderLayerHidIt() throws Exception {
        Path older = layer("old", "mkdir etc; echo mine >etc/a; echo same >etc/c; touch .wh.var");
        Path newer = layer("new", "mkdir etc; echo same >etc/c; chmod 600 etc/c");

        assertThat(changes(older, newer))
                .containsExactly(
                        "CHANGED /etc/a",
                        "CHANGED /etc/c",
                        "ADDED /var",
                        "ADDED /var/log",
                        "ADDED /var/log/old",
                        "ADDED /var/log/old/x");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gnu", "posix"})
    void keepsApartLongNamesThatDifferOnlyInBytesThatAreNotText(String format) throws Exception {
        sh("mkdir l; cd l; n=$(printf %0120d 0); touch $n$'\\xfe' $n$'\\xff'; tar --format=" + format
                + " -cf ../l.tar *");

        assertThat(changes(null, folder.resolve("l.tar"))).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tar -cf ../l.tar f; truncate -s 600 ../l.tar",
                "tar -cPf ../l.tar --transform s,f,../f, f",
                "ln -s .. s; tar -cf ../l.tar --transform s,^f,s/f, s f",
                "tar -cf ../l.tar --hard-dereference f f",
                "seq 1000 >../l.tar"
            })
    void refusesAMalformedLayer(String recipe) throws Exception {
        sh("mkdir l; cd l; seq 500 >f; " + recipe);

        assertThatThrownBy(() -> changes(null, folder.resolve("l.tar")))
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.SNAPSHOT_DAMAGED));
    }

    @Test
    void gitTurnsTheOlderFolderIntoTheNewer() throws Exception {
        Path older = layer("old", """
                mkdir -p w/dir-to-file w/gone/deep; cd w; seq 100 >text; printf 'no end' >open; printf 'a\\r\\nb\\r\\n' >crlf
                printf '\\0\\1' >binary; printf '\\0' >binary-gone; touch mode empty-gone dir-to-file/f gone/deep/f emptied
                echo x | tee emptied file-to-link file-to-dir; ln -s text link; ln -s text link-to-file; ln -s gone link-to-dir
                seq 100000 >shuffled
                """);
        Path newer = layer("new", """
                mkdir -p w/file-to-dir w/link-to-dir w/new/deep; cd w; seq 100 | sed 's/^50$/fifty/' >text; printf 'still none' >open
                printf 'a\\r\\nc\\r\\n' >crlf; seq 9999 | gzip >binary; touch mode empty emptied; chmod +x mode
                echo y | tee dir-to-file link-to-file file-to-dir/f link-to-dir/f new/deep/f 'a b' 'q"\\' $'line\\nfeed' $'caf\\xc3\\xa9' $'\\xff' ./-
                ln -s open link; ln -s ../elsewhere file-to-link; ln -s $'\\e[2J' odd-link; ln text hard; seq 1000000 >large
                printf 'red \\e[31m\\n' >escape; printf -- '--- a/x\\n+++ b/x\\n@@ -1 +1 @@\\n' >looks-like-a-patch
                seq 100000 | sed '0~2s/$/x/' >shuffled
                """);

        String patch = patch(older, newer);

        assertThat(patch).contains("-50\n+fifty\n").doesNotContain("\u001b", "# ");
        assertThat(sh("""
                cp -a old/w copy; cd copy; git apply --whitespace=nowarn ../patch
                diff -r --no-dereference . ../new/w; find . -type f -perm -100
                """)).isEqualTo("./mode\n");
    }

    @Test
    void listsWhatGitCannotApplyAboveThePatch() throws Exception {
        Path older = layer("old", "mkdir w; echo 1 >w/f");
        Path newer = layer("new", """
                mkdir -p w/.git w/empty w2; echo 2 >w/f; chmod u+s w/f; touch w/.git/config w/'.GIT ' w2/$'x\\ny'
                ln -s x w/.gitmodules; mkfifo w/pipe
                """);

        assertThat(patch(older, newer).lines().filter(line -> line.startsWith("#   ")))
                .containsExactly(
                        "#   added \"/w/.GIT \"",
                        "#   added /w/.git",
                        "#   added /w/.git/config",
                        "#   added /w/.gitmodules",
                        "#   added /w/empty",
                        "#   changed /w/f",
                        "#   added /w/pipe",
                        "#   added /w2",
                        "#   added \"/w2/x\\012y\"");
        assertThat(sh("cd old/w; git apply ../../patch; ls -A; cat f")).isEqualTo("f\n2\n");
    }

    @Test
    void refusesAPatchThatIsTooLargeBeforeItWritesAny() throws Exception {
        Path layer = layer("new", "mkdir w; truncate -s 8M w/f; for i in {1..128}; do ln w/f w/$i; done");
        var out = new ByteArrayOutputStream();

        assertThatThrownBy(() -> diff(null, layer).patch("/w", out)).hasMessageContaining("1GiB at most");
        assertThat(out.size()).isZero();
    }

    private Diff diff(Path older, Path newer) {
        return new Diff(older, newer, new FolderFiles(folder.resolve("image")));
    }

    private List<String> changes(Path older, Path newer) {
        return diff(older, newer).changes().stream()
                .map(change -> change.kind() + " " + change.path())
                .toList();
    }

    private String patch(Path older, Path newer) throws IOException {
        var out = new ByteArrayOutputStream();
        diff(older, newer).patch("/w/", out);
        Files.write(folder.resolve("patch"), out.toByteArray());
        return out.toString(StandardCharsets.UTF_8);
    }

    private Path layer(String name, String script) throws Exception {
        sh("mkdir %s; cd %1$s; (%s); ls -A | tar --owner=0 --group=0 -cf ../%1$s.tar -T -".formatted(name, script));
        return folder.resolve(name + ".tar");
    }

    private String sh(String script) throws Exception {
        Process shell = new ProcessBuilder("bash", "-ec", "umask 022; " + script)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(shell.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(shell.waitFor()).as(output).isZero();
        return output;
    }
}
