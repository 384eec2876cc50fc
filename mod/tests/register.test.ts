import type { On } from "claude-code";
import { expect, mock, test } from "claude-code/testing";
import { encode, fileMentions, pastedCommand, questionIn } from "../text";

const BASH = { tool: "Bash", command: "rm -rf notes" } as const;
const TURN = { answer: "Done.", durationMs: 1, isAborted: false, turnId: "t1", reason: "answer" } as const;
const RUNNING = { s1: { running: true, goal: { folder: "/run", head: "hash" } } };
const REPLY = { memo: RUNNING.s1, watch: { review: false, guard: false }, logs: [] };

/** Mocks a host in which judgectl gives this reply or crashes, and returns a record of what the mod did. */
function host(on: On, store: Record<string, unknown>, reply: object | "crash", error?: string) {
  const seen = {
    inputs: [] as string[],
    logs: [] as string[],
    prompts: [] as string[],
    contexts: [] as (string | undefined)[],
    calls: 0,
  };
  mock.store(on, store);
  on("session.id", () => ({ value: "s1" }));
  on("session.root", () => ({ value: "/project" }));
  on("session.cwd", () => ({ value: "/project" }));
  on("session.usage", () => ({ value: { startedAt: 0, context: { window: 1 }, rateLimits: [] } }));
  // The result type of `env.set` differs between versions of Claude Code.
  on("env.set", (_$, e) => ({ value: void seen.contexts.push(e.value) as never }));
  on("ui.log", (_$, e) => ({ value: void seen.logs.push(e.text) }));
  on("prompt.submit", (_$, e) => {
    seen.prompts.push(e.text);
    return { text: e.text };
  });
  on("turn.complete", (_$, e) => ({ text: e.answer }));
  on("tool.call", () => {
    seen.calls += 1;
    return error ? { result: "", isError: true as const, text: error } : { result: "" };
  });
  on("process.run", (_$, e) => {
    seen.inputs.push(e.init?.stdin ?? "");
    const output = { stdout: JSON.stringify(reply), stderr: "", isStdoutTruncated: false, isStderrTruncated: false };
    return { value: { exitCode: reply === "crash" ? 101 : 0, ...output } };
  });
  return seen;
}

test("with no goal, the mod starts no process", async ($, on) => {
  const seen = host(on, {}, REPLY);
  await $.tool.call(BASH);
  await $.turn.complete(TURN);
  expect([seen.calls, seen.inputs]).toEqual([1, []]);
});

test("the end of a turn shows the reply, and carries none of the agent's words", async ($, on) => {
  const seen = host(on, RUNNING, { ...REPLY, logs: ["one", "two"] });
  await $.turn.complete(TURN);
  expect(seen.logs).toEqual(["one", "two"]);
  expect(seen.inputs.map((input) => input.includes(TURN.answer))).toEqual([false]);
});

test("a subagent's turn is ignored", async ($, on) => {
  const seen = host(on, RUNNING, REPLY);
  await $.turn.complete({ ...TURN, agentId: "a1" });
  expect(seen.inputs).toEqual([]);
});

test("a crash says that the goal is not verified, and sends nothing", async ($, on) => {
  const seen = host(on, RUNNING, "crash");
  await $.turn.complete(TURN);
  expect(seen.logs[0]).toContain("NOT verified");
  expect(seen.prompts).toEqual([]);
});

test("a question of the guard that nobody answers is a refusal", async ($, on) => {
  const question = { text: "Run it?", stop: "Stop", allow: "Allow", refusal: "not run" };
  const text = `PreToolUse:Bash hook error: judgectl asks ${JSON.stringify(question)}`;
  const seen = host(on, RUNNING, REPLY, text);
  expect((await $.tool.call(BASH)).deny).toBe("not run");
  expect(JSON.parse(seen.contexts.at(-1) ?? "").calls.allowed).toEqual([]);
  expect(questionIn(`Exit code 1\n${text}`)).toBe(undefined);
});

test("only a paste that begins with a command is one", () => {
  const wrapped = (text: string) => `\n\n<pasted_content id="1a">\n${text}\n</pasted_content id="1a">\n`;
  expect(pastedCommand(wrapped("/judge a\n- $1"))).toEqual({ name: "judge", args: "a\n- $1" });
  expect(pastedCommand("    ／judge-amend　a\nb")).toEqual({ name: "judge-amend", args: "a\nb" });
  expect(pastedCommand(`What is this?${wrapped("/judge a\nb")}`)).toBe(undefined);
});

test("file mentions are listed once each, and an email address is not one", () => {
  expect(fileMentions('@a.txt, me@example.com、@"b c.txt" and @a.txt')).toBe('@a.txt @"b c.txt"');
});

test("half an emoji reaches judgectl as well-formed text", () => {
  expect(encode("\ud83d")).toBe('"\ufffd"');
});
