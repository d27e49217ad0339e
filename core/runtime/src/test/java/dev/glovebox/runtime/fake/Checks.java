package dev.glovebox.runtime.fake;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Assertions for calls that fail, and for work on other threads. */
public final class Checks {
    /** Only a failing test waits this long. */
    static final Duration PATIENCE = Duration.ofSeconds(30);

    private Checks() {}

    /** Asserts that the call fails with this code, and gives the message. */
    @CanIgnoreReturnValue
    public static String failure(ErrorCode code, Runnable call) {
        GloveboxException thrown = catchThrowableOfType(GloveboxException.class, call::run);
        assertThat(thrown).as("a failure with %s", code).isNotNull();
        assertThat(thrown.code()).as(thrown.getMessage()).isEqualTo(code);
        return thrown.getMessage();
    }

    /** For what the runtime does on a thread of its own, such as noticing that an engine has died. */
    public static void eventually(Runnable assertion) {
        await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(2))
                .untilAsserted(assertion::run);
    }

    public static <T> CompletableFuture<T> inBackground(Supplier<T> call) {
        return CompletableFuture.supplyAsync(call, Thread::startVirtualThread);
    }
}
