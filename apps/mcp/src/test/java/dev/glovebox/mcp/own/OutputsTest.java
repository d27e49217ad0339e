package dev.glovebox.mcp.own;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class OutputsTest {
    private static final Pattern CUT =
            Pattern.compile("(?s)(.*?)\n\\[Cut.*?(?:output \"(\\w+)\", )?offset (\\d+)\\..*");

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Budgets budgets = fake.runtime().ledger().budgets();
    private final Outputs outputs = new Outputs(budgets, fake.clock());

    @Test
    void readingOnGivesBackEveryCharacter() {
        String whole = "a€😀".repeat(10_001);
        Matcher cut = CUT.matcher(show(whole));
        assertThat(cut.matches()).isTrue();
        String id = cut.group(2);

        StringBuilder read = new StringBuilder();
        String page;
        do {
            read.append(cut.group(1));
            page = outputs.read(Principal.OPERATOR, id, Long.parseLong(cut.group(3)));
        } while (cut.reset(page).matches());

        assertThat(read + page).isEqualTo(whole);
        assertThatThrownBy(() -> outputs.read(new Principal("other", "other", Role.AGENT), id, 0))
                .hasMessageContaining("No output");
    }

    @Test
    void showsTheEndOfOutputThatIsTooLongToKeep() {
        String shown = show("x".repeat(OutputBuffer.KEPT) + "the error");

        assertThat(shown)
                .hasSizeLessThan(Page.SIZE)
                .contains("Only the first 4MiB")
                .endsWith("the error");
    }

    private String show(String text) {
        try (Charge call = budgets.of(Principal.OPERATOR).charge(Resource.HEAP, "The call")) {
            return outputs.show(Principal.OPERATOR, OutputBuffer.of(text, call));
        }
    }
}
