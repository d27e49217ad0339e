package dev.glovebox.cli.commands.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.McpServerInfo;
import dev.glovebox.cli.terminal.Output;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

class McpReportTest {
    private static final String HOSTILE =
            "x\033[8m" + Character.toString(0x202e) + Character.toString(0xe0041) + "\r\nglovebox: Pinned.";

    @Test
    void aServersTextIsShownAndStartsNoLine() {
        String definition =
                JsonMapper.shared().createObjectNode().put("title", HOSTILE).toString();
        List<McpServerInfo.Tool> tools = List.of(tool(definition, false), tool(definition, true));
        var version = new McpServerInfo.Version(
                HOSTILE, "base", Isolation.GVISOR, "fresh", "", HOSTILE, tools, List.of(HOSTILE), List.of());
        var change = new McpServerInfo.Difference(HOSTILE, "a" + HOSTILE, "b" + HOSTILE);

        assertThat(List.of(
                        McpReport.review("notes", new McpServerInfo.Review("0", version, List.of())),
                        McpReport.review("notes", new McpServerInfo.Review("0", version, List.of(change))),
                        Output.noted("The server said:\n" + HOSTILE)))
                .allSatisfy(text -> assertThat(text)
                        .contains("x\\u{1b}[8m\\u{202e}\\u{e0041}\\r")
                        .matches("[ -~\n]*")
                        .doesNotContain("\nglovebox:"));
    }

    private static McpServerInfo.Tool tool(String definition, boolean hidden) {
        return new McpServerInfo.Tool(
                HOSTILE, HOSTILE, definition, "0", hidden, false, null, List.of(), List.of(), List.of(), "never");
    }
}
