package dev.glovebox.isolation.gvisor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import org.junit.jupiter.api.Test;

class RunscErrorsTest {
    private static final String TRACE = """

            goroutine 50 [running]:
            gvisor.dev/gvisor/pkg/state.safely.func1()
            \tgvisor.dev/gvisor/pkg/state/state.go:309 +0x170""";

    @Test
    void aFailedSaveGivesItsCauseAlone() {
        String words = "Cannot run /usr/bin/runsc in its jail: it exited with 128. checkpoint failed:"
                + " checkpointing container \"machine\": encoding error: host.inode is not savable:";
        assertThat(RunscErrors.ofSave(Errors.engineFailed(words + TRACE)))
                .hasMessage("gVisor could not save the sandbox: host.inode is not savable.");

        var full = new GloveboxException(ErrorCode.DISK_FULL, "Cannot run /usr/bin/runsc in its jail: it is full.");
        assertThat(RunscErrors.ofSave(full)).hasMessage("gVisor could not save the sandbox: it is full.");
        assertThat(RunscErrors.ofSave(full).code()).isEqualTo(ErrorCode.DISK_FULL);
    }

    @Test
    void aCrashGivesNoTrace() {
        assertThat(RunscErrors.gist("The engine ended: it stopped. panic: oh\n" + TRACE))
                .isEqualTo("The engine ended: it stopped. panic: oh");
        assertThat(RunscErrors.ofStart(TRACE)).hasMessage("gVisor could not start: see the daemon's log.");
    }
}
