package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.VolumeMount;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PatchTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private String patchOfANoteIn(String workdir, String volume) {
        fake.runtime().volumes().create(OPERATOR, volume, null);
        Sandbox sandbox = fake.create(spec().workdir(workdir).volume(new VolumeMount(volume, "/data", false)));
        write(sandbox, "note", "text");
        var patch = new ByteArrayOutputStream();
        sandbox.patch(null, null, patch);
        return patch.toString(StandardCharsets.UTF_8);
    }

    @Test
    void aWorkingDirectoryOnAVolumeGivesAnErrorAndNotAnEmptyPatch() {
        assertThat(patchOfANoteIn("/database", "beside")).contains("+text");
        assertThatThrownBy(() -> patchOfANoteIn("/data/app", "below")).hasMessageContaining("on the volume 'below'");
    }
}
