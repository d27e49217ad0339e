package dev.glovebox.cli.commands.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.ImageOrigin;
import dev.glovebox.api.RegistryLogin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DockerLoginsTest {
    @TempDir
    Path home;

    @Test
    void findsEachKindOfEntryForItsOwnServerAlone() throws IOException {
        DockerLogins logins = logins("""
                {"auths": {"https://A.test/v1/": {"auth": "YWRhOmE6Yg=="},
                           "b.test:5000": {"auth": "eDo=", "identitytoken": "token"},
                           "c.test": {"username": "ada", "password": "plain"}}}
                """);

        assertThat(logins.find(at("a.test", "app"))).isEqualTo(new RegistryLogin("ada", "a:b"));
        assertThat(logins.find(at("b.test:5000", "app")))
                .isEqualTo(new RegistryLogin(RegistryLogin.IDENTITY_TOKEN, "token"));
        assertThat(logins.find(at("c.test", "app"))).isEqualTo(new RegistryLogin("ada", "plain"));
        assertThat(logins.find(at("b.test", "app"))).isNull();
        assertThat(logins.find(at("sub.a.test", "app"))).isNull();
    }

    @Test
    void theClosestEntryWinsInPodmansFileToo() throws IOException {
        Files.writeString(
                Files.createDirectories(home.resolve(".config/containers")).resolve("auth.json"), """
                {"auths": {"https://a.test": {"password": "old"}, "a.test": {"password": "host"},
                           "a.test/team": {"password": "team"}, "a.test/team/app": {"password": "app"},
                           "hub.test": {"password": "hub"}}}
                """);
        DockerLogins logins = logins("{}");

        assertThat(logins.find(at("a.test", "team/app")).password()).isEqualTo("app");
        assertThat(logins.find(at("a.test", "team/other")).password()).isEqualTo("team");
        assertThat(logins.find(at("a.test", "teams/app")).password()).isEqualTo("host");
        assertThat(logins.find(at("https://index.hub.test/v1/", "app")).password())
                .isEqualTo("hub");
        assertThat(logins.find(at("index.hub.test", "app"))).isNull();
    }

    @Test
    void aBrokenFileIsNamedAndNotQuoted() {
        assertThatThrownBy(() -> logins("{\"auths\": hunter2").find(at("a.test", "app")))
                .hasMessageContaining("config.json")
                .hasMessageNotContaining("hunter2");
    }

    private static ImageOrigin at(String server, String repository) {
        return new ImageOrigin(server, repository, "1", server);
    }

    private DockerLogins logins(String config) throws IOException {
        Files.writeString(Files.createDirectory(home.resolve(".docker")).resolve("config.json"), config);
        return new DockerLogins(Map.of("HOME", home.toString()));
    }
}
