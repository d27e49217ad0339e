package dev.glovebox.cli.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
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
    void takesLoginsOutOfARepositoryAndLeavesItWorking() throws Exception {
        shell("""
                git init -q project; cd project
                git remote add origin https://ci:CANARY@git.example.com/app.git
                git config http.https://git.example.com/.extraHeader 'AUTHORIZATION: basic CANARY'
                git config credential.helper '!echo password=CANARY'
                git config github.token CANARY
                git config user.name Tester
                echo "0 branch 'main' of https://CANARY@git.example.com/app" >.git/FETCH_HEAD
                mkdir -p .git/modules/lib; cp .git/config .git/modules/lib
                echo https://me@example.com >config
                """);
        Path project = folder.resolve("project");
        try (var tar = Files.newOutputStream(folder.resolve("copy.tar"))) {
            TarPacker.packContent(project, new GitIgnores(project), tar);
        }

        assertThat(folder.resolve("copy.tar")).content().doesNotContain("CANARY");
        shell("""
                mkdir copy; cd copy; tar xf ../copy.tar; grep CANARY ../project/.git/config; grep me@ config
                test "$(git remote get-url origin) $(git config user.name)" = 'https://git.example.com/app.git Tester'
                """);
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
