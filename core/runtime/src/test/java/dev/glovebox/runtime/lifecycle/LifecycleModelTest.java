package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.api.SandboxState.LOST;
import static dev.glovebox.api.SandboxState.PAUSED;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives sandboxes with seeded random calls and faults, and holds each answer against a model of a few lines. */
class LifecycleModelTest {
    private static final int STEPS = 100;

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final List<Model> sandboxes = new ArrayList<>();
    private final List<Saved> snapshots = new ArrayList<>();
    private Random random;

    private record Saved(String id, int value) {}

    private static final class Model {
        final Sandbox real;

        /** Null once it is removed. */
        @Nullable
        SandboxState state = RUNNING;

        int value;

        /** What it resumes with after a loss, if anything. */
        @Nullable
        Integer saved;

        Model(Sandbox real, int value, @Nullable Integer saved) {
            this.real = real;
            this.value = value;
            this.saved = saved;
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {20261225, 1})
    void agreesWithTheModel(long seed) {
        random = new Random(seed);
        for (int step = 1; step <= STEPS; step++) {
            if (existing().isEmpty()) {
                sandboxes.add(new Model(fake.create(spec()), 0, null));
                write(sandboxes.getLast().real, "value", "0");
            }
            Model model = pick(random.nextInt(8) == 0 ? sandboxes : existing());
            Runnable call = call(model, step);
            if (model.state == null) {
                failure(ErrorCode.SANDBOX_NOT_FOUND, call);
            } else {
                call.run();
            }
            assertThat(fake.sandboxes().stream().collect(Collectors.toMap(SandboxInfo::id, SandboxInfo::state)))
                    .as("step %d", step)
                    .isEqualTo(
                            existing().stream().collect(Collectors.toMap(each -> each.real.id(), each -> each.state)));
            assertThat(fake.host().machines())
                    .as("step %d", step)
                    .hasSameSizeAs(existing().stream()
                            .filter(each -> each.state == RUNNING)
                            .toList());
        }
        for (Model model : existing()) {
            model.real.resume();
            assertThat(read(model.real, "value")).isEqualTo(String.valueOf(model.value));
            model.real.remove();
        }
        snapshots.forEach(snapshot -> fake.runtime().snapshots().remove(OPERATOR, snapshot.id()));
        assertThat(fake.snapshotFolders()).isEmpty();
    }

    private Runnable call(Model model, int step) {
        int choice = random.nextInt(existing().size() > 3 ? 9 : 11);
        return switch (snapshots.isEmpty() && (choice == 5 || choice == 10) ? 4 : choice) {
            case 0, 1 -> () -> change(model, step);
            case 2 -> () -> pause(model);
            case 3, 7 -> () -> resume(model);
            case 4 -> () -> snapshot(model);
            case 5 -> () -> rollBack(model, pick(snapshots));
            case 6 -> () -> remove(model);
            case 8 -> () -> crashAndResume(model);
            case 9 -> () -> fork(model);
            default -> () -> copy(model, pick(snapshots));
        };
    }

    private static void change(Model model, int value) {
        if (model.state == PAUSED) {
            failure(ErrorCode.SANDBOX_PAUSED, () -> run(model.real, "true"));
        } else {
            assertThat(read(model.real, "value")).isEqualTo(String.valueOf(model.value));
            write(model.real, "value", String.valueOf(value));
            model.value = value;
        }
    }

    private static void pause(Model model) {
        assertThat(model.real.pause()).isEqualTo(model.state == RUNNING);
        model.state = PAUSED;
        model.saved = model.value;
    }

    private static void resume(Model model) {
        assertThat(model.real.resume()).isEqualTo(model.state != RUNNING);
        model.state = RUNNING;
    }

    private void snapshot(Model model) {
        snapshots.add(new Saved(model.real.snapshot(null).id(), model.value));
        model.saved = model.value;
    }

    private void fork(Model model) {
        sandboxes.add(new Model(model.real.fork(1).getFirst(), model.value, model.value));
        model.saved = model.value;
    }

    private void rollBack(Model model, Saved snapshot) {
        model.real.rollback(snapshot.id());
        model.state = RUNNING;
        model.value = snapshot.value();
        model.saved = snapshot.value();
        if (random.nextBoolean()) {
            fake.runtime().snapshots().remove(OPERATOR, snapshot.id());
            snapshots.remove(snapshot);
        }
    }

    private static void remove(Model model) {
        model.real.remove();
        model.state = null;
    }

    private void crashAndResume(Model model) {
        if (model.state == RUNNING && model.saved != null) {
            fake.killEngine(model.real, "it crashed");
            model.state = LOST;
            model.value = model.saved;
        }
        resume(model);
    }

    private void copy(Model model, Saved snapshot) {
        // This fails for a removed sandbox, as every step must.
        fake.sandbox(model.real.id());
        sandboxes.add(new Model(fake.create(spec().from(snapshot.id())), snapshot.value(), snapshot.value()));
    }

    private List<Model> existing() {
        return sandboxes.stream().filter(model -> model.state != null).toList();
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
