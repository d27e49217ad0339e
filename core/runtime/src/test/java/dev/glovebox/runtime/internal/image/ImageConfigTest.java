package dev.glovebox.runtime.internal.image;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import tools.jackson.databind.node.JsonNodeFactory;

class ImageConfigTest {
    @Test
    @Timeout(value = 10, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aWorkingDirectoryAsLongAsAConfigurationIsResolvedQuickly() {
        var config = JsonNodeFactory.instance.objectNode().put("WorkingDir", "../".repeat(1_300_000) + "a/./b/../c");

        assertThat(ImageConfig.read(config).workdir()).isEqualTo("/a/c");
    }
}
