import type { On } from "claude-code";
import { expect, mock, test } from "claude-code/testing";

const BASH = { tool: "Bash", command: "rm -rf notes" } as const;
const TURN = { answer: "Done.", durationMs: 1, isAborted: false, turnId: "t1", reason: "answer" } as const;
const RUNNING = { s1: { running: true } };

/** A host whose judgectl answers each kind of event with the given output, in the given pieces. */
function host(on: On, store: Record<string, unknown>, outputs: Record<string, string[] | "crash">) {
  const seen = {
    events: [] as Record<string, unknown>[],
    logs: [] as string[],
    prompts: [] as string[],
    ran: [] as string[],
  };
  mock.store(on, store);
  on("session.id", () => ({ value: "s1" }));
  on("session.root", () => ({ value: "/project" }));
  on("session.cwd", () => ({ value: "/project" }));
  on("session.usage", () => ({ value: { startedAt: 0, context: { window: 1 }, rateLimits: [] } }));
  on("ui.log", (_$, e) => ({ value: void seen.logs.push(e.text) }));
  on("prompt.submit", (_$, e) => {
    seen.prompts.push(e.text);
    return { text: e.text };
  });
  on("turn.complete", (_$, e) => ({ text: e.answer }));
  on("tool.call", (_$, e) => {
    seen.ran.push(e.tool);
    return { result: "", text: "half an emoji \ud83d" };
  });
  on("process.spawn", async function* (_$, e) {
    const { event } = JSON.parse(e.input ?? "");
    seen.events.push(event);
    const output = outputs[event.kind] ?? [];
    for (const text of output === "crash" ? [] : output) yield { stream: "stdout", text };
    return { value: { code: output === "crash" ? 101 : 0, signal: null } };
  });
  return seen;
}

test("with no goal, a turn starts no process", async ($, on) => {
  const seen = host(on, {}, {});
  await $.tool.call(BASH);
  await $.turn.complete(TURN);
  expect(seen.ran).toEqual(["Bash"]);
  expect(seen.events).toEqual([]);
});

test("effects are carried out however the output is split", async ($, on) => {
  const seen = host(on, RUNNING, { turn_complete: ['{"log":"one"}\n{"lo', 'g":"two"}', "\n"] });
  await $.turn.complete(TURN);
  expect(seen.logs).toEqual(["one", "two"]);
});

test("a subagent's turn is ignored", async ($, on) => {
  const seen = host(on, RUNNING, {});
  await $.turn.complete({ ...TURN, agentId: "a1" });
  expect(seen.events).toEqual([]);
});

test("a crash says that the goal is not verified, and sends nothing", async ($, on) => {
  const seen = host(on, RUNNING, { turn_complete: "crash" });
  await $.turn.complete(TURN);
  expect(seen.logs[0]).toContain("NOT verified");
  expect(seen.prompts).toEqual([]);
});

test("a crash of the guard denies the call", async ($, on) => {
  const seen = host(on, RUNNING, { tool_call: "crash" });
  expect((await $.tool.call(BASH)).deny).toContain("judgectl failed");
  expect(seen.ran).toEqual([]);
});

test("a result reaches judgectl as well-formed text", async ($, on) => {
  const seen = host(on, RUNNING, {});
  await $.tool.call(BASH);
  expect(seen.events.map((event) => event.kind)).toEqual(["tool_call", "tool_result"]);
  expect(seen.events[1]?.text).toBe("half an emoji \ufffd");
});
