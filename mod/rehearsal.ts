// A separate plugin that answers a turn in place of the model. `judgectl doctor` loads it beside the mod.

import type { Register } from "claude-code";

export const register: Register = (on) => {
  on("turn.step", async function* (_$, { turnId, index }) {
    yield { kind: "text", index: 0, text: "Done." };
    yield { kind: "stop", stopReason: "end_turn", usage: null };
    return { turnId, index, answer: "Done.", toolUses: [], stopReason: "end_turn", usage: null };
  });
};
