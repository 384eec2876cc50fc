import type { Elements, RenderElement, RenderSurface, TextProps } from "claude-code";
import type { Line, Tone } from "./protocol";

type Kit = Pick<Elements[RenderSurface], "Box" | "Text">;

const STYLES: Record<Tone, TextProps> = {
  plain: {},
  dim: { dimColor: true },
  strong: { bold: true },
  good: { color: "success", bold: true },
  bad: { color: "error", bold: true },
  warn: { color: "warning", bold: true },
};

function spans({ Text }: Kit, line: Line): RenderElement[] {
  return line.map((span) => <Text {...STYLES[span.tone]}>{span.text}</Text>);
}

/** Draws the band above the prompt. The goal is cut to one row, and the last line (gates and judges) may wrap. */
export function band(kit: Kit, lines: readonly Line[]): RenderElement {
  const { Box, Text } = kit;
  return (
    <Box flexDirection="column" paddingX={1}>
      {lines.map((line, index) => (
        <Text wrap={index < lines.length - 1 ? "truncate-end" : "wrap"}>{spans(kit, line)}</Text>
      ))}
    </Box>
  );
}

/** Draws a row of the pane. A table row's label shrinks to fit its cells. In other rows, the last span wraps. */
function row(kit: Kit, line: Line): RenderElement {
  const { Box, Text } = kit;
  const isTable = line[0]?.yields === true;
  const split = isTable ? 1 : -1;
  return (
    <Box minHeight={1}>
      <Box flexShrink={isTable ? 1 : 0}>
        <Text wrap="truncate-end">{spans(kit, line.slice(0, split))}</Text>
      </Box>
      <Box flexShrink={isTable ? 0 : 1}>
        <Text>{spans(kit, line.slice(split))}</Text>
      </Box>
    </Box>
  );
}

export function pane(kit: Kit, lines: readonly Line[]): RenderElement {
  const { Box } = kit;
  return <Box flexDirection="column">{lines.map((line) => row(kit, line))}</Box>;
}
