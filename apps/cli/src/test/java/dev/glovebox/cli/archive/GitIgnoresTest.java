package dev.glovebox.cli.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GitIgnoresTest {
    @TempDir
    Path folder;

    private void shell(String script) throws Exception {
        Process process = new ProcessBuilder("sh", "-ec", script)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
    }

    private List<String> copied(String path) throws IOException {
        var packed = new ByteArrayOutputStream();
        TarPacker.packContent(folder.resolve(path), new GitIgnores(folder.resolve(path)), packed);
        var tar = new TarArchiveInputStream(new ByteArrayInputStream(packed.toByteArray()));
        List<String> names = new ArrayList<>();
        for (var entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
            if ((!entry.isDirectory() && !entry.getName().matches("(.*/)?\\.git(/.*|ignore)"))
                    || entry.getName().equals(".git/HEAD")) {
                names.add(entry.getName());
            }
        }
        return names;
    }

    @Test
    void leavesOutWhatIsIgnoredButKeepsWhatIsTracked() throws Exception {
        shell("""
                git init -q .; printf '*.log\\r\\nbuild/\\r\\n' >.gitignore; echo .env >.git/info/exclude
                mkdir build src new; touch .env a.log kept.log build/out src/main src/b.log new/c.log new/d
                git add -f kept.log src/main
                git init -q nested; echo secret >nested/.gitignore; touch nested/secret nested/plain
                """);

        assertThat(copied(".")).containsExactly(".git/HEAD", "kept.log", "nested/plain", "new/d", "src/main");
        assertThat(copied("src")).containsExactly("main");
        assertThat(copied("new")).containsExactly("d");
        assertThat(copied("build")).containsExactly("out");
    }

    @Test
    void copiesAFolderInsideAnIgnoredOneByItsOwnRules() throws Exception {
        shell("git init -q .; echo '*' >.gitignore; mkdir -p a/b; cd a/b; echo .env >.gitignore; touch .env main");

        assertThat(copied("a/b")).containsExactly("main");
    }

    @Test
    void honoursAnIgnoreFileOutsideAnyRepository() throws Exception {
        shell("mkdir app; echo .env >app/.gitignore; touch app/.env app/main");

        assertThat(copied(".")).containsExactly("app/main");
    }

    @Test
    void runsNothingThatTheRepositoryConfigures() throws Exception {
        shell("git init -q .; touch a; git add a; git config core.fsmonitor 'touch .git/ran; false'");

        assertThat(copied(".")).contains("a");

        assertThat(folder.resolve(".git/ran")).doesNotExist();
        shell("git ls-files --others --ignored --exclude-standard");
        assertThat(folder.resolve(".git/ran")).as("what plain git does").exists();
    }

    @Test
    void copiesNothingWhereGitCannotTell() throws Exception {
        shell("git init -q .; touch a; echo damaged >.git/index");

        assertThatThrownBy(() -> copied(".")).hasMessageContaining("git cannot tell");
    }
}
