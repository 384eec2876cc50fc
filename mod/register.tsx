// Connects Claude Code to judgectl: runs the /judge commands, draws the screen and submits each continuation.
// The round, the guard and the journal are in the command hooks of hooks.json, which run on every plan.
// Those hooks learn about the session from JUDGECTL_CONTEXT, which this module sets.

import type {
  CommandRunInput,
  CommandRunResult,
  EngineInterface as Host,
  Register,
  TurnCompleteInput,
} from "claude-code";
import { BINARY, HAS_READY_CHECK, VERSION } from "./build";
import * as draw from "./draw";
import type {
  Calls,
  Context,
  Memo,
  ModEvent,
  Progress,
  Question,
  Reply,
  Request,
  VoiceSwitch,
  Watch,
} from "./protocol";
import {
  describeFailure,
  encode,
  fileMentions,
  isEmpty,
  pastedCommand,
  questionIn,
  skillArguments,
  stripPasteTags,
} from "./text";
import { type Abilities, beginTurn, hasQueuedRequest, listen, stopListening, submitNextQueued, voice } from "./voice";

const PANE = "judgectl";
const STALE = "judgectl's continuation is out of date";
const PERSON_ORIGINS = ["composer", "bridge", "sdk"];
const NO_BASH =
  "The goal is set but NOT started (未開始): Bash is denied here, and the command needs it to begin a turn. " +
  "Send any prompt with --continue, or use `judgectl run`.";
const MAX_REMEMBERED_CALLS = 100;

// A hot reload resets the state below, and `session.start` then restores what is needed.
const memos = new Map<string, Memo>();
const screen = { band: [] as Progress["band"], pane: [] as Progress["band"], spinner: "", columns: 80 };
const calls: Calls = { is_persons_prompt: false, failed: [], allowed: [] };
let watch: Watch = { review: false, guard: false };
let headless = true;
let turn = "";
let isInTurn = false;
/** Whether a spoken request started the current turn. */
let isSpoken = false;
/** The working directory of the main agent's shell after its latest tool call. */
let cwd = "";
/** Whether a prompt is queued that no turn has consumed yet. */
let isPromptQueued = false;
/** The latest continuation that was submitted to the host, and the id of the turn that it follows. */
let submitted: { text: string; turn: string } | undefined;
/** Whether the next prompt comes from a skill that has just run, so that it is not run again as a paste. */
let isExpanding = false;
let progressTimer: { cancel(): void } | undefined;

async function memoOf($: Host, id?: string): Promise<Memo> {
  const session = id ?? (await $.session.id());
  const memo = memos.get(session) ?? ((await $.store.get(session)) as Memo | undefined) ?? {};
  memos.set(session, memo);
  return memo;
}

/** Saves a session's memo, with retries: all hosts share one store, and a write fails if its lock stays busy. */
async function saveMemo($: Host, session: string, tries: number): Promise<void> {
  const memo = memos.get(session) ?? {};
  const saved = isEmpty(memo) ? $.store.delete(session) : $.store.set(session, memo);
  await (tries > 1 ? saved.catch(() => saveMemo($, session, tries - 1)) : saved);
}

function needsTurnEvents(memo: Memo): boolean {
  return Boolean(memo.goal || memo.drafting || memo.review || watch.review || voice.isOn);
}

async function contextOf($: Host, id?: string): Promise<Context> {
  const session = id ?? (await $.session.id());
  const [root, memo] = await Promise.all([$.session.root(), memoOf($, session)]);
  const { columns } = screen;
  return {
    version: VERSION,
    session,
    root,
    cwd: cwd || root,
    headless,
    columns,
    memo,
    watch,
    calls,
    voice: voice.isOn,
  };
}

/** Sets JUDGECTL_CONTEXT for the command hooks. While it is unset, they exit without starting judgectl. */
async function publishContext($: Host): Promise<void> {
  const context = await contextOf($);
  await $.env.set("JUDGECTL_CONTEXT", needsTurnEvents(context.memo) || watch.guard ? encode(context) : undefined);
}

function updateScreen($: Host, change: Partial<typeof screen>): void {
  Object.assign(screen, change);
  $.ui.invalidate("ui.render");
}

/** Runs `judgectl hook`. Commands use `spawn`, which has no time limit: `/judge-resume` may wait an hour for a gate. */
async function runJudgectl(
  $: Host,
  request: Request,
): Promise<{ exitCode: number | null; stdout: string; stderr: string }> {
  const argv = hookCommand($);
  const cwd = request.root;
  const input = encode(request);
  if (request.event.kind !== "command") return $.process.run(argv, { cwd, stdin: input, timeoutMs: 600_000 });
  const child = $.process.spawn({ argv, cwd, input });
  const output = { stdout: "", stderr: "" };
  for await (const { stream, text } of child) output[stream] += text;
  return { ...output, exitCode: (await child.result).code };
}

/** The npm package names its binary as hooks.json does, from the plugin's own folder. */
function hookCommand($: Host): string[] {
  return [BINARY.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, () => $.plugin.root), "hook"];
}

/** Sends an event to judgectl, then applies and returns its reply. Throws if judgectl fails. */
async function send($: Host, event: ModEvent, id?: string): Promise<Reply> {
  const [context, usage] = await Promise.all([contextOf($, id), $.session.usage()]);
  const { exitCode, stdout, stderr } = await runJudgectl($, { ...context, meter: usage.cost?.usd, event });
  if (exitCode !== 0) throw new Error(stderr.trim() || `it ended with ${exitCode ?? "a signal"}`);
  const reply = JSON.parse(stdout) as Reply;
  for (const line of reply.logs) $.ui.log(line);
  if (reply.toast) $.ui.toast(reply.toast);
  if (reply.voice) await switchVoice($, reply.voice);

  // The host runs a queued `/judge` while the previous turn is still ending.
  // The reply to that turn's end must not overwrite the new goal.
  const latest = (await memoOf($, context.session)).goal;
  if (event.kind !== "command" && latest && latest.folder !== context.memo.goal?.folder) return reply;
  watch = reply.watch;
  if (encode(reply.memo) !== encode(context.memo)) {
    memos.set(context.session, reply.memo);
    await saveMemo($, context.session, 10);
  }
  await publishContext($);
  if (reply.progress) updateScreen($, reply.progress);
  if (reply.fill) await $.prompt.fill({ text: reply.fill });
  if (reply.pane) {
    updateScreen($, { pane: reply.pane });
    await $.ui.open({ id: PANE, focus: true, closeOnEscape: true, rows: reply.pane.length + 4, columns: 80 });
  }
  return reply;
}

async function switchVoice($: Host, change: VoiceSwitch): Promise<void> {
  if (change.to === "off") return stopListening();
  voice.isOn = true;
  const event: ModEvent = { kind: "voice_start", flags: change.flags, is_in_turn: isInTurn };
  const request: Request = { ...(await contextOf($)), event };
  void listen($.process.spawn({ argv: hookCommand($), cwd: request.root, input: encode(request) }), abilities($));
}

function abilities($: Host): Abilities {
  return {
    log: (text) => $.ui.log(text),
    redraw: () => $.ui.invalidate("ui.render"),
    isInTurn: () => isInTurn,
    submit: async (text, isAnswer) => {
      // The host skips this mod's `prompt.submit` hook for this prompt, so its author is recorded here.
      if (isAnswer) calls.is_persons_prompt = true;
      await publishContext($);
      return (await $.prompt.submit({ text, asUser: true })).drop === undefined;
    },
    draft: async () => (await $.prompt.read()).text,
    fill: async (text) => (await $.prompt.fill({ text })).isFilled,
    divert: (diversion) => sendOrLog($, { kind: "voice_diverted", diversion }),
  };
}

/** Sends an event and logs any failure, because the host skips a hook that throws with almost no message. */
async function sendOrLog($: Host, event: ModEvent, id?: string): Promise<Reply | undefined> {
  return send($, event, id).catch((error: unknown) => void $.ui.log(describeFailure(error)));
}

async function sendCommand($: Host, name: string, args: string): Promise<Partial<Reply>> {
  const event: ModEvent = { kind: "command", name, args };
  return send($, event).catch((error: unknown) => ({ answer: { text: describeFailure(error), code: 6 } }));
}

/** Polls the file in which the command hooks leave a round's progress, since they cannot draw on the screen. */
function watchProgress($: Host, session: string): void {
  stopWatchingProgress();
  if (headless) return;
  const file = (): Memo["progress"] => memos.get(session)?.progress;
  let last = "";
  const timer = $.clock.every(150, async () => {
    const path = file();
    const text = path ? await $.fs.read(path).catch(() => "") : "";
    if (!text.endsWith("\n") || text === last || progressTimer !== timer || path !== file()) return;
    last = text;
    updateScreen($, JSON.parse(text) as Progress);
  });
  progressTimer = timer;
}

function stopWatchingProgress(): void {
  progressTimer?.cancel();
  progressTimer = undefined;
}

/**
 * Waits up to two seconds for the current turn to end. The host runs a queued command while the previous turn is
 * still ending, and judgectl would count that end as an unjudged turn of the new goal.
 */
async function waitForTurnEnd($: Host): Promise<void> {
  for (let tries = 0; isInTurn && tries < 100; tries++) await new Promise<void>((done) => $.clock.after(20, done));
}

async function runCommand(
  $: Host,
  e: CommandRunInput,
  next: (e: CommandRunInput) => Promise<CommandRunResult>,
): Promise<CommandRunResult> {
  screen.columns = Math.min(e.presentation.columns, 80) - 4;
  const name = e.command.replace("judgectl:", "");
  // Only skills have the `judgectl:` prefix, and only skills are queued during a turn.
  if (name !== e.command) await waitForTurnEnd($);
  const mayJudge = name === "judge-resume" || name === "judge-waive";
  if (mayJudge) watchProgress($, await $.session.id());
  const { prompt, answer } = await sendCommand($, name, stripPasteTags(e.args));
  if (mayJudge) stopWatchingProgress();
  if (!prompt) return { text: answer?.text || undefined, exitCode: answer?.code ?? 6 };
  // A skill checks that mods are on by running judgectl-ready, so it cannot start a turn where Bash is denied.
  const asked = $.tool.check({ tool: "Bash", input: { command: "judgectl-ready" } });
  const { decision } = await asked.catch(() => ({ decision: "deny" }));
  isExpanding = decision !== "deny" || !HAS_READY_CHECK;
  if (isExpanding) {
    // bin/judgectl-ready prints these into the skill's text, where the host inlines the files.
    // After a round, the prompt quotes gates and judges, which must not make the host read a file.
    await $.env.set("JUDGECTL_MENTIONS", fileMentions(mayJudge ? e.args : prompt) || undefined);
    return next({ ...e, args: skillArguments(prompt) });
  }
  if (!headless) $.clock.after(1, () => submit($, prompt));
  return { text: headless ? NO_BASH : undefined, exitCode: 6 };
}

async function submit($: Host, text: string): Promise<void> {
  submitted = { text, turn };
  const { drop } = await $.prompt.submit({ text }).catch((error: unknown) => ({ drop: String(error) }));
  if (drop && drop !== STALE) $.ui.log(`The goal is NOT verified (未検証): the next prompt was dropped: ${drop}`);
}

/** Returns whether a continuation is out of date. The host delivers it once idle, maybe after `/clear` or another turn. */
async function isStale($: Host, text: string): Promise<boolean> {
  const memo = await memoOf($);
  return text === submitted?.text && (turn !== submitted.turn || !(memo.running || memo.review || memo.drafting));
}

/** Asks the guard's question. The host's permission dialog would preselect Yes. No answer counts as a refusal. */
async function askToAllow($: Host, { text, stop, allow }: Question): Promise<boolean> {
  return allow === (await $.ui.ask(text, { header: "judgectl", options: [stop, allow] }).catch(() => stop));
}

/** Returns the last message's text. The host describes an API error there, not in the `turn.complete` event. */
async function lastMessageText($: Host): Promise<string | undefined> {
  return (await $.session.messages().catch(() => [])).at(-1)?.text.slice(0, 2000);
}

/** Tells judgectl that the turn ended, so that it decides the round. Returns the continuation if work remains. */
async function endTurn($: Host, e: TurnCompleteInput, spoken: boolean): Promise<Reply["prompt"]> {
  const memo = await memoOf($);
  if (!needsTurnEvents(memo)) return;
  const reason = e.reason === "answer" && !e.answer.trim() ? "silence" : e.reason;
  const draft = memo.drafting ? e.answer : undefined;
  // A spoken request goes before a goal's continuation, as a typed one does.
  const isWaiting = isPromptQueued || (memo.running === true && hasQueuedRequest());
  const event: ModEvent = { kind: "turn_complete", reason, waiting: isWaiting, draft, spoken };
  // On Team plans the host refuses to pass some texts to a process. The event is then sent again without the text.
  const reply =
    reason === "error" && (await send($, { ...event, failure: await lastMessageText($) }).catch(() => undefined));
  return (reply || (await sendOrLog($, event)))?.prompt;
}

/** Returns whether the person's config might turn on reviews or the guard. If not, judgectl need not start. */
async function mayEnableWatcher($: Host): Promise<boolean> {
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
    await $.command.register({
      name: "judge-stop",
      description: "Stop the goal without verifying it",
      immediate: true,
    });
    await $.command.register({
      name: "judge-restore",
      description: "Restore the files as they were in a round",
      argumentHint: "N|undo",
    });
    await $.command.register({
      name: "judge-accept",
      description: "Accept the work as it is, whatever the judges say",
      argumentHint: "[reason]",
    });
    await $.command.register({
      name: "judge-review",
      description: "Review answers given outside a goal",
      argumentHint: "on|off",
    });
    await $.command.register({
      name: "judge-voice",
      description: "Talk to the session, and hear when it is done",
      argumentHint: "on|off",
      immediate: true,
    });
    await publishContext($);
    if (!isEmpty(await memoOf($)) || (await mayEnableWatcher($))) await sendOrLog($, { kind: "session_start" });
    return next(e);
  });

  on("session.end", async ($, e, next) => {
    stopWatchingProgress();
    const memo = await memoOf($, e.sessionId);
    if (memo.goal || memo.review) await sendOrLog($, { kind: "session_end", reason: e.reason }, e.sessionId);
    updateScreen($, { band: [], spinner: "" });
    return next(e);
  });

  on(
    "command.run",
    { command: /^(judgectl:judge(-amend|-draft|-resume|-waive)?|judge-(accept|status|stop|restore|review|voice))$/ },
    ($, e, next) => runCommand($, e, next),
  );

  on("prompt.submit", async ($, e, next) => {
    if (e.origin.kind === "plugin" && (await isStale($, e.text))) return { drop: STALE };
    const isPersons = PERSON_ORIGINS.includes(e.origin.kind);
    const pasted = isPersons && !isExpanding ? pastedCommand(e.text) : undefined;
    isExpanding = false;
    if (pasted && e.turnId) {
      await $.prompt.fill({ text: `/${pasted.name} ${pasted.args}` });
      return { drop: "Press Enter to queue the pasted command. (Enter で予約します)" };
    }
    const { prompt, answer } = pasted
      ? await sendCommand($, pasted.name, pasted.args)
      : { prompt: e.text, answer: undefined };
    if (typeof prompt !== "string") return { drop: answer?.text ?? "" };
    if (e.turnId && e.origin.kind !== "plugin") isPromptQueued = true;
    calls.is_persons_prompt = isPersons && !pasted;
    await publishContext($);
    return next(pasted ? { ...e, text: prompt } : e);
  });

  on("turn.start", async ($, e, next) => {
    if ("agentId" in e && e.agentId) return next(e);
    turn = e.turnId;
    isInTurn = true;
    isPromptQueued = false;
    isSpoken = beginTurn(e.text);
    const memo = await memoOf($);
    // The band above the prompt keeps showing a met goal until the next turn starts.
    if (!memo.goal && screen.band.length > 0) updateScreen($, { band: [] });
    if (needsTurnEvents(memo)) {
      await sendOrLog($, { kind: "turn_start" });
      watchProgress($, await $.session.id());
    }
    return next(e);
  });

  on("turn.step", async function* (_$, e, next) {
    if (!e.agentId) isPromptQueued = false;
    return yield* next(e);
  });

  on("tool.call", async ($, e, next) => {
    let result = await next(e);
    const isGuarded = "command" in e || "file_path" in e || "notebook_path" in e;
    const question = isGuarded && result.isError ? questionIn(result.text ?? "") : undefined;
    if (question && (await askToAllow($, question))) {
      // The call goes through every hook and permission rule again, and only judgectl's guard is skipped.
      calls.allowed = [...calls.allowed.slice(-MAX_REMEMBERED_CALLS), e.tool_use_id];
      await publishContext($);
      result = await next(e);
    } else if (question) {
      result = { deny: question.refusal };
    }
    if (result.isError || result.deny) {
      // The PostToolBatch hook, which writes the journal, is not told which calls failed.
      calls.failed = [...calls.failed.slice(-MAX_REMEMBERED_CALLS), e.tool_use_id];
    }
    // The call may have moved the agent into a git worktree.
    if (!e.agentId) cwd = await $.session.cwd();
    await publishContext($);
    return result;
  });

  on("turn.complete", async ($, e, next) => {
    const result = await next(e);
    if (e.agentId) return result;
    stopWatchingProgress();
    const ended = turn;
    const continuation = await endTurn($, e, isSpoken);
    if (turn !== ended) return result;
    isInTurn = false;
    if (continuation && !isPromptQueued) void submit($, continuation);
    // Esc may have withdrawn the queued prompt, and then no turn follows that would send the spoken requests.
    else if (!isPromptQueued || e.reason === "aborted") submitNextQueued();
    return result;
  });

  on("ui.render", { component: "AbovePrompt" }, ($, e, next) => {
    // The host's feedback survey may hide the goal, but never the sign that the microphone is on.
    const lines = [...voice.band, ...(e.props.hasSurvey ? [] : screen.band)];
    return lines.length > 0 ? draw.band($.ui.resolve(e), lines) : next(e);
  });
  on("ui.render", { component: "Pane", requestId: PANE }, ($, e) => draw.pane($.ui.resolve(e), screen.pane));
  on("ui.render", { component: "Spinner" }, (_$, e, next) =>
    next(screen.spinner ? { ...e, props: { ...e.props, suffix: `${e.props.suffix} ${screen.spinner}` } } : e),
  );
};
