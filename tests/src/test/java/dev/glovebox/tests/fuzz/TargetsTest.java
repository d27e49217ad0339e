package dev.glovebox.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("quick")
class TargetsTest {
    /** A fuzzer that starts from refused inputs stays on a parser's surface. */
    @ParameterizedTest
    @EnumSource
    void eachSampleIsAccepted(Target target) throws IOException {
        for (byte[] sample : target.samples) {
            assertThat(target.accepts(sample))
                    .as("sample %d", target.samples.indexOf(sample))
                    .isTrue();
        }
    }
}
