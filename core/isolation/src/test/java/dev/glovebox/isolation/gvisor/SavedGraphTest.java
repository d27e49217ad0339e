package dev.glovebox.isolation.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.isolation.HeapMeter;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class SavedGraphTest {
    private final AtomicLong heap = new AtomicLong();

    private SavedGraph graphOfOne(String hex) {
        MemorySegment bytes = MemorySegment.ofArray(HexFormat.ofDelimiter(" ").parseHex(hex));
        return new SavedGraph(new WireReader(bytes, false, 0, new HeapMeter(heap::addAndGet)), Long.MIN_VALUE | 1);
    }

    @Test
    void aFewBytesCannotAskForALargeIndex() {
        assertThat(graphOfOne("02 01 02 07").root().number()).isEqualTo(7);

        assertThatThrownBy(() -> graphOfOne("02 ff ff ff 03 02 07")).isInstanceOf(IllegalArgumentException.class);
        assertThat(heap).hasValueLessThan(1 << 20);
    }

    @Test
    void valuesThatTakeNoBytesInTheFileCountAsHeap() {
        assertThat(graphOfOne("02 01 09 80 80 04 05").root().list()).hasSize(1 << 16);

        assertThat(heap).hasValueGreaterThan(4 << 20);
    }
}
