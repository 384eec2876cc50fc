// The adapter: it forwards the host's events to `judgectl hook` and carries out what comes back.

import type { CommandRunInput, CommandRunResult, EngineInterface as Host, Register } from "claude-code";
import { BINARY, VERSION } from "./build";
import * as draw from "./draw";
import { type Effects, type Event, encode, type Line, type Memo, patched, type Watch } from "./protocol";

const PANE = "judgectl";
const STALE = "judgectl's continuation is out of date";
const PEOPLE = ["composer", "bridge", "sdk"];

// A hot reload wipes all of this, and `session.start` then restores what matters.
const memos = new Map<string, Memo>();
const screen = { band: [] as readonly Line[], pane: [] as readonly Line[], spinner: "", columns: 80 };
let watch: Watch = { review: false, guard: false };
let headless = true;
let turn = "";
/** A prompt is queued that no turn has taken in yet. */
let waiting = false;
/** The continuation that the host has yet to take, and the turn that it follows. */
let owed: { text: string; turn: string } | undefined;

async function memoOf($: Host, session: string): Promise<Memo> {
  const memo = memos.get(session) ?? ((await $.store.get(session)) as Memo | undefined) ?? {};
  memos.set(session, memo);
  return memo;
}

/** All hosts share one store, and one that cannot get its lock soon gives up. */
async function save($: Host, session: string, tries: number): Promise<void> {
  const memo = memos.get(session) ?? {};
  const saved = Object.keys(memo).length > 0 ? $.store.set(session, memo) : $.store.delete(session);
  await (tries > 1 ? saved.catch(() => save($, session, tries - 1)) : saved);
}

async function isListening($: Host): Promise<boolean> {
  const memo = await memoOf($, await $.session.id());
  return Boolean(memo.running || memo.drafting || memo.review || watch.review);
}

async function apply($: Host, session: string, effect: Effects): Promise<void> {
  if (effect.memo) {
    memos.set(session, patched(memos.get(session) ?? {}, effect.memo));
    await save($, session, 10);
  }
  if (effect.watch) watch = effect.watch;
  if (effect.log) $.ui.log(effect.log);
  if (effect.toast) $.ui.toast(effect.toast);
  if (effect.fill) await $.prompt.fill({ text: effect.fill });
  if (effect.band || effect.pane || effect.spinner !== undefined) {
    screen.band = effect.band ?? screen.band;
    screen.pane = effect.pane ?? screen.pane;
    screen.spinner = effect.spinner ?? screen.spinner;
    $.ui.invalidate("ui.render");
  }
  if (effect.pane) {
    await $.ui.open({ id: PANE, focus: true, closeOnEscape: true, rows: effect.pane.length + 4, columns: 80 });
  }
}

/** Applies each effect as it comes, and returns them all. Throws unless judgectl ends well. */
async function send($: Host, event: Event, id?: string): Promise<Effects> {
  const session = id ?? (await $.session.id());
  const [root, cwd, usage] = await Promise.all([$.session.root(), $.session.cwd(), $.session.usage()]);
  const memo = await memoOf($, session);
  const context = { session, root, cwd, headless, columns: screen.columns, meter: usage.cost?.usd, memo, watch };
  // Unlike `run`, `spawn` has no time limit, and a gate may take an hour.
  const child = $.process.spawn({
    argv: [BINARY, "hook"],
    cwd: root,
    input: encode({ version: VERSION, context, event }),
  });
  const effects: Effects = {};
  const output = { stdout: "", stderr: "" };
  for await (const { stream, text } of child) {
    const lines = (output[stream] + text).split("\n");
    output[stream] = stream === "stdout" ? (lines.pop() ?? "") : lines.splice(0).join("\n");
    for (const effect of lines.map((line) => JSON.parse(line) as Effects)) {
      Object.assign(effects, effect);
      await apply($, session, effect);
    }
  }
  const { code, signal } = await child.result;
  if (code !== 0) throw new Error(output.stderr.trim() || `it ended with ${signal ?? code}`);
  return effects;
}

function failure(error: unknown): string {
  const cause = error instanceof Error ? error.message : String(error);
  return `The goal is NOT verified (未検証): judgectl failed: ${cause}. Run \`judgectl doctor\`.`;
}

/** The host skips a hook that throws, almost in silence, so a failure is shown here. */
async function tell($: Host, event: Event, id?: string): Promise<Effects> {
  try {
    return await send($, event, id);
  } catch (error) {
    $.ui.log(failure(error));
    return {};
  }
}

async function command(
  $: Host,
  e: CommandRunInput,
  next: (e: CommandRunInput) => Promise<CommandRunResult>,
): Promise<CommandRunResult> {
  screen.columns = Math.min(e.presentation.columns, 80) - 4;
  const event: Event = { kind: "command", name: e.command.replace("judgectl:", ""), args: e.args };
  const { prompt, answer } = await send($, event).catch(
    (error: unknown): Effects => ({ answer: { text: failure(error), code: 6 } }),
  );
  return prompt ? next({ ...e, args: prompt }) : { text: answer?.text || undefined, exitCode: answer?.code ?? 6 };
}

/** A release stays in the band until the person moves on. */
async function fadeRelease($: Host): Promise<void> {
  const session = await $.session.id();
  if (screen.band.length > 0 && !(await memoOf($, session)).goal) await apply($, session, { band: [] });
}

async function submit($: Host, text: string): Promise<void> {
  const { drop } = await $.prompt.submit({ text }).catch((error: unknown) => ({ drop: String(error) }));
  if (drop && drop !== STALE) $.ui.log(`The goal is NOT verified (未検証): the next prompt was dropped: ${drop}`);
}

/** The host takes a continuation only once it is idle, which may be after `/clear` or another turn. */
async function isStale($: Host, text: string): Promise<boolean> {
  const memo = await memoOf($, await $.session.id());
  return text === owed?.text && (turn !== owed.turn || !(memo.running || memo.review));
}

/** Why a call must not run, if it must not. Where nobody answers, the answer is no. */
async function objection($: Host, tool: string, input: unknown): Promise<string | undefined> {
  const { refusal } = await send($, { kind: "tool_call", tool, input });
  if (!refusal?.ask) return refusal?.reason;
  const { text, stop, allow } = refusal.ask;
  const choice = await $.ui.ask(text, { header: "judgectl", options: [stop, allow] }).catch(() => stop);
  return choice === allow ? undefined : refusal.reason;
}

/** Whether the user's config may switch a watcher on. If not, a session starts no process. */
async function mayWatch($: Host): Promise<boolean> {
  const folder = (await $.env.get("XDG_CONFIG_HOME")) || `${await $.env.get("HOME")}/.config`;
  const config = await $.fs.read(`${folder}/judgectl/config.toml`).catch(() => "");
  return /^[^#\n]*(review\W+true|always)/im.test(config.replaceAll("\0", ""));
}

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    headless = !e.isInteractive;
    await $.command.register({
      name: "judge-status",
      description: "Show the goal and each judge's reasons",
      immediate: true,
    });
    await $.command.register({ name: "judge-stop", description: "Drop the goal, unverified", immediate: true });
    await $.command.register({
      name: "judge-review",
      description: "Review answers given outside a goal",
      argumentHint: "on|off",
    });
    const memo = await memoOf($, await $.session.id());
    if (Object.keys(memo).length > 0 || (await mayWatch($))) await tell($, { kind: "session" });
    return next(e);
  });

  on("session.end", async ($, e, next) => {
    const memo = await memoOf($, e.sessionId);
    if (memo.goal || memo.review) await tell($, { kind: "end", reason: e.reason }, e.sessionId);
    await apply($, e.sessionId, { band: [], spinner: "" });
    return next(e);
  });

  on(
    "command.run",
    { command: /^(judgectl:judge(-amend|-draft|-resume)?|judge-(status|stop|review))$/ },
    ($, e, next) => command($, e, next),
  );

  on("prompt.submit", async ($, e, next) => {
    if (e.origin.kind === "plugin" && (await isStale($, e.text))) return { drop: STALE };
    if (e.turnId && e.origin.kind !== "plugin") waiting = true;
    if (PEOPLE.includes(e.origin.kind) && (await isListening($))) await tell($, { kind: "prompt", text: e.text });
    return next(e);
  });

  on("turn.start", async ($, e, next) => {
    if ("agentId" in e && e.agentId) return next(e);
    turn = e.turnId;
    waiting = false;
    await fadeRelease($);
    if (await isListening($)) await tell($, { kind: "turn_start", text: e.text });
    return next(e);
  });

  on("turn.step", async function* (_$, e, next) {
    if (!e.agentId) waiting = false;
    return yield* next(e);
  });

  on("tool.call", async ($, e, next) => {
    const { tool, tool_use_id: _id, agentId: _agent, ...input } = e;
    const mayHarm = tool !== "Read" && ["command", "file_path", "notebook_path"].some((key) => key in input);
    const isGuarded = mayHarm && (watch.guard || (await memoOf($, await $.session.id())).running);
    const deny = isGuarded ? await objection($, tool, input).catch(failure) : undefined;
    const result = deny ? { deny } : await next(e);
    if (!next.signal.aborted && (await isListening($))) {
      const text = result.deny ?? result.text ?? "";
      await tell($, { kind: "tool_result", tool, input, text, is_error: Boolean(result.deny ?? result.isError) });
    }
    return result;
  }).catch((_$, e, next) => (next.called ? next(e) : { deny: failure(next.error.message) }));

  // Only here does the host wait without limit, and let Esc cancel.
  on("classic.Stop", async ($, e, next) => {
    const result = await next(e);
    if (result.block === undefined && (await isListening($))) {
      const event: Event = {
        kind: "stop",
        turn,
        answer: e.last_assistant_message ?? "",
        tasks: e.background_tasks ?? [],
      };
      await send($, event).catch((error: unknown) => next.signal.aborted || $.ui.log(failure(error)));
    }
    return result;
  });

  on("turn.complete", async ($, e, next) => {
    const event = { kind: "turn_complete", turn, reason: e.reason, answer: e.answer, waiting } as const;
    const result = await next(e);
    if (e.agentId || !(await isListening($))) return result;
    const { prompt } = await tell($, event);
    if (prompt && !waiting) {
      owed = { text: prompt, turn: event.turn };
      void submit($, prompt);
    }
    return result;
  });

  on("ui.render", { component: "AbovePrompt" }, ($, e, next) =>
    screen.band.length > 0 && !e.props.hasSurvey ? draw.band($.ui.resolve(e), screen.band) : next(e),
  );
  on("ui.render", { component: "Pane", requestId: PANE }, ($, e) => draw.pane($.ui.resolve(e), screen.pane));
  on("ui.render", { component: "Spinner" }, (_$, e, next) =>
    next(screen.spinner ? { ...e, props: { ...e.props, suffix: `${e.props.suffix} ${screen.spinner}` } } : e),
  );
};
