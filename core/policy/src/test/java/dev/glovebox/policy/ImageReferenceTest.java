package dev.glovebox.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ImageReferenceTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            app                          |                   | app         | latest
            app:5000                     |                   | app         | 5000
            team/a__b--c.d:V1.2_x        |                   | team/a__b--c.d | V1.2_x
            localhost/app                | localhost         | app         | latest
            Example.COM:5000/a/b/c:1     | example.com:5000  | a/b/c       | 1
            [::1]:5000/app               | [::1]:5000        | app         | latest
            """)
    void readsAsUnderDocker(String text, String registry, String repository, String version) {
        ImageReference reference = ImageReference.parse(text);

        assertThat(reference.registry()).isEqualTo(registry);
        assertThat(reference.repository()).isEqualTo(repository);
        assertThat(reference.version()).isEqualTo(version);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "App",
                "app:",
                "a//b",
                "a.test/../b",
                "a.test/b?c",
                "https://a.test/b",
                "u@a.test/b",
                "a.test:70000/b",
                "app@sha256:12",
                "app\n",
                "-app"
            })
    void refusesWhatIsNone(String text) {
        assertThatThrownBy(() -> ImageReference.parse(text)).hasMessageContaining("not the reference of an image");
    }
}
