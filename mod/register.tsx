// The adapter: the commands, the screen and the continuation. The round, the guard and the journal are
// in the command hooks of hooks.json, which every plan runs. They learn of the session by JUDGECTL_CONTEXT.

import type {
  CommandRunInput,
  CommandRunResult,
  EngineInterface as Host,
  Register,
  TurnCompleteInput,
} from "claude-code";
import { BINARY, CHECKS_POLICY, VERSION } from "./build";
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
import { encode, failure, fileMentions, isEmpty, pastedCommand, questionIn, skillArguments, unwrapped } from "./text";
import { type Abilities, beginTurn, hasKept, listen, stopListening, submitNextKept, voice } from "./voice";

const PANE = "judgectl";
const STALE = "judgectl's continuation is out of date";
const PEOPLE = ["composer", "bridge", "sdk"];
const NO_BASH =
  "The goal is set but NOT started (未開始): Bash is denied here, and the command needs it to begin a turn. " +
  "Send any prompt with --continue, or use `judgectl run`.";
const MOST_FAILED_CALLS = 100;

// A hot reload wipes all of this, and `session.start` then restores what matters.
const memos = new Map<string, Memo>();
const screen = { band: [] as Progress["band"], pane: [] as Progress["band"], spinner: "", columns: 80 };
const calls: Calls = { is_persons_prompt: false, failed: [], allowed: [] };
let watch: Watch = { review: false, guard: false };
let headless = true;
let turn = "";
let isInTurn = false;
/** Whether that turn was asked for aloud. */
let isSpoken = false;
/** Where the main agent's shell was when a call of its last ended. */
let cwd = "";
/** A prompt is queued that no turn has taken in yet. */
let waiting = false;
/** The continuation that the host has yet to take, and the turn that it follows. */
let owed: { text: string; turn: string } | undefined;
/** The next prompt is that of a command which has just run. */
let isExpanding = false;
let follower: { cancel(): void } | undefined;

async function memoOf($: Host, id?: string): Promise<Memo> {
  const session = id ?? (await $.session.id());
  const memo = memos.get(session) ?? ((await $.store.get(session)) as Memo | undefined) ?? {};
  memos.set(session, memo);
  return memo;
}

/** All hosts share one store, and one that cannot get its lock soon gives up. */
async function save($: Host, session: string, tries: number): Promise<void> {
  const memo = memos.get(session) ?? {};
  const saved = isEmpty(memo) ? $.store.delete(session) : $.store.set(session, memo);
  await (tries > 1 ? saved.catch(() => save($, session, tries - 1)) : saved);
}

function isListening(memo: Memo): boolean {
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

/** While the variable is unset, the command hooks do not start judgectl. */
async function publish($: Host): Promise<void> {
  const context = await contextOf($);
  await $.env.set("JUDGECTL_CONTEXT", isListening(context.memo) || watch.guard ? encode(context) : undefined);
}

function show($: Host, change: Partial<typeof screen>): void {
  Object.assign(screen, change);
  $.ui.invalidate("ui.render");
}

/** Unlike `run`, `spawn` has no time limit, and `/judge-resume` may wait an hour for a gate. */
async function start($: Host, request: Request): Promise<{ exitCode: number | null; stdout: string; stderr: string }> {
  const [argv, cwd, input] = [[BINARY, "hook"], request.root, encode(request)];
  if (request.event.kind !== "command") return $.process.run(argv, { cwd, stdin: input, timeoutMs: 600_000 });
  const child = $.process.spawn({ argv, cwd, input });
  const output = { stdout: "", stderr: "" };
  for await (const { stream, text } of child) output[stream] += text;
  return { ...output, exitCode: (await child.result).code };
}

/** Carries out judgectl's reply, and returns it. Throws unless judgectl ends well. */
async function send($: Host, event: ModEvent, id?: string): Promise<Reply> {
  const [context, usage] = await Promise.all([contextOf($, id), $.session.usage()]);
  const { exitCode, stdout, stderr } = await start($, { ...context, meter: usage.cost?.usd, event });
  if (exitCode !== 0) throw new Error(stderr.trim() || `it ended with ${exitCode ?? "a signal"}`);
  const reply = JSON.parse(stdout) as Reply;
  for (const line of reply.logs) $.ui.log(line);
  if (reply.toast) $.ui.toast(reply.toast);
  if (reply.voice) await switchVoice($, reply.voice);

  // The host runs a queued `/judge` beside the end of the turn before, whose reply must not undo it.
  const latest = (await memoOf($, context.session)).goal;
  if (event.kind !== "command" && latest && latest.folder !== context.memo.goal?.folder) return reply;
  watch = reply.watch;
  if (encode(reply.memo) !== encode(context.memo)) {
    memos.set(context.session, reply.memo);
    await save($, context.session, 10);
  }
  await publish($);
  if (reply.progress) show($, reply.progress);
  if (reply.fill) await $.prompt.fill({ text: reply.fill });
  if (reply.pane) {
    show($, { pane: reply.pane });
    await $.ui.open({ id: PANE, focus: true, closeOnEscape: true, rows: reply.pane.length + 4, columns: 80 });
  }
  return reply;
}

async function switchVoice($: Host, change: VoiceSwitch): Promise<void> {
  if (change.to === "off") return stopListening();
  voice.isOn = true;
  const event: ModEvent = { kind: "voice_start", flags: change.flags, is_in_turn: isInTurn };
  const request: Request = { ...(await contextOf($)), event };
  void listen($.process.spawn({ argv: [BINARY, "hook"], cwd: request.root, input: encode(request) }), abilities($));
}

function abilities($: Host): Abilities {
  return {
    log: (text) => $.ui.log(text),
    redraw: () => $.ui.invalidate("ui.render"),
    isInTurn: () => isInTurn,
    submit: async (text, isAnswer) => {
      // Our `prompt.submit` hook, which would note whose prompt this is, is not run for it.
      if (isAnswer) calls.is_persons_prompt = true;
      await publish($);
      return (await $.prompt.submit({ text, asUser: true })).drop === undefined;
    },
    draft: async () => (await $.prompt.read()).text,
    fill: async (text) => (await $.prompt.fill({ text })).isFilled,
    divert: (diversion) => tell($, { kind: "voice_diverted", diversion }),
  };
}

/** The host skips a hook that throws, almost in silence, so a failure is shown here. */
async function tell($: Host, event: ModEvent, id?: string): Promise<Reply | undefined> {
  return send($, event, id).catch((error: unknown) => void $.ui.log(failure(error)));
}

async function ask($: Host, name: string, args: string): Promise<Partial<Reply>> {
  const event: ModEvent = { kind: "command", name, args };
  return send($, event).catch((error: unknown) => ({ answer: { text: failure(error), code: 6 } }));
}

/** A command hook cannot reach the screen, so it leaves its progress in a file. */
function follow($: Host, session: string): void {
  unfollow();
  if (headless) return;
  const file = (): Memo["progress"] => memos.get(session)?.progress;
  let last = "";
  const timer = $.clock.every(150, async () => {
    const path = file();
    const text = path ? await $.fs.read(path).catch(() => "") : "";
    if (!text.endsWith("\n") || text === last || follower !== timer || path !== file()) return;
    last = text;
    show($, JSON.parse(text) as Progress);
  });
  follower = timer;
}

function unfollow(): void {
  follower?.cancel();
  follower = undefined;
}

/** The host runs a queued command beside the end of the turn before, which would take its goal for unjudged. */
async function afterTurn($: Host): Promise<void> {
  for (let tries = 0; isInTurn && tries < 100; tries++) await new Promise<void>((done) => $.clock.after(20, done));
}

async function command(
  $: Host,
  e: CommandRunInput,
  next: (e: CommandRunInput) => Promise<CommandRunResult>,
): Promise<CommandRunResult> {
  screen.columns = Math.min(e.presentation.columns, 80) - 4;
  const name = e.command.replace("judgectl:", "");
  // The skills are queued during a turn, and the other commands are not.
  if (name !== e.command) await afterTurn($);
  const mayJudge = name === "judge-resume" || name === "judge-waive";
  if (mayJudge) follow($, await $.session.id());
  const { prompt, answer } = await ask($, name, unwrapped(e.args));
  if (mayJudge) unfollow();
  if (!prompt) return { text: answer?.text || undefined, exitCode: answer?.code ?? 6 };
  // The skill's check that mods are on needs Bash.
  const asked = $.tool.check({ tool: "Bash", input: { command: "judgectl-ready" } });
  const { decision } = await asked.catch(() => ({ decision: "deny" }));
  isExpanding = decision !== "deny" || !CHECKS_POLICY;
  if (isExpanding) {
    // bin/judgectl-ready prints these into the skill's text, where the host inlines the files.
    await $.env.set("JUDGECTL_MENTIONS", fileMentions(prompt) || undefined);
    return next({ ...e, args: skillArguments(prompt) });
  }
  if (!headless) $.clock.after(1, () => submit($, prompt));
  return { text: headless ? NO_BASH : undefined, exitCode: 6 };
}

async function submit($: Host, text: string): Promise<void> {
  owed = { text, turn };
  const { drop } = await $.prompt.submit({ text }).catch((error: unknown) => ({ drop: String(error) }));
  if (drop && drop !== STALE) $.ui.log(`The goal is NOT verified (未検証): the next prompt was dropped: ${drop}`);
}

/** The host takes a continuation only once it is idle, which may be after `/clear` or another turn. */
async function isStale($: Host, text: string): Promise<boolean> {
  const memo = await memoOf($);
  return text === owed?.text && (turn !== owed.turn || !(memo.running || memo.review || memo.drafting));
}

/** The host's own dialog would open on Yes. Where nobody answers, the answer is no. */
async function isAllowed($: Host, { text, stop, allow }: Question): Promise<boolean> {
  return allow === (await $.ui.ask(text, { header: "judgectl", options: [stop, allow] }).catch(() => stop));
}

/** After an API error, the host's words for it stand in the conversation, and not in the event. */
async function lastText($: Host): Promise<string | undefined> {
  return (await $.session.messages().catch(() => [])).at(-1)?.text.slice(0, 2000);
}

/** Has the held round decided, and returns the continuation if work remains. */
async function endTurn($: Host, e: TurnCompleteInput, spoken: boolean): Promise<Reply["prompt"]> {
  const memo = await memoOf($);
  if (!isListening(memo)) return;
  const reason = e.reason === "answer" && !e.answer.trim() ? "silence" : e.reason;
  const draft = memo.drafting ? e.answer : undefined;
  // A spoken request goes before a goal's continuation, as a typed one does.
  const isWaiting = waiting || (memo.running === true && hasKept());
  const event: ModEvent = { kind: "turn_complete", reason, waiting: isWaiting, draft, spoken };
  // On Team plans the host refuses to hand on some texts, and the turn's end must still be told.
  const told = reason === "error" && (await send($, { ...event, failure: await lastText($) }).catch(() => undefined));
  return (told || (await tell($, event)))?.prompt;
}

/** Whether the user's config may switch a watcher on. If not, a session does not start judgectl. */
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
      name: "judge-restore",
      description: "Bring back the files of a round",
      argumentHint: "N|undo",
    });
    await $.command.register({
      name: "judge-accept",
      description: "Take the work as it is, whatever the judges say",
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
    await publish($);
    if (!isEmpty(await memoOf($)) || (await mayWatch($))) await tell($, { kind: "session_start" });
    return next(e);
  });

  on("session.end", async ($, e, next) => {
    unfollow();
    const memo = await memoOf($, e.sessionId);
    if (memo.goal || memo.review) await tell($, { kind: "session_end", reason: e.reason }, e.sessionId);
    show($, { band: [], spinner: "" });
    return next(e);
  });

  on(
    "command.run",
    { command: /^(judgectl:judge(-amend|-draft|-resume|-waive)?|judge-(accept|status|stop|restore|review|voice))$/ },
    ($, e, next) => command($, e, next),
  );

  on("prompt.submit", async ($, e, next) => {
    if (e.origin.kind === "plugin" && (await isStale($, e.text))) return { drop: STALE };
    const isPersons = PEOPLE.includes(e.origin.kind);
    const pasted = isPersons && !isExpanding ? pastedCommand(e.text) : undefined;
    isExpanding = false;
    if (pasted && e.turnId) {
      await $.prompt.fill({ text: `/${pasted.name} ${pasted.args}` });
      return { drop: "Press Enter to queue the pasted command. (Enter で予約します)" };
    }
    const { prompt, answer } = pasted ? await ask($, pasted.name, pasted.args) : { prompt: e.text, answer: undefined };
    if (typeof prompt !== "string") return { drop: answer?.text ?? "" };
    if (e.turnId && e.origin.kind !== "plugin") waiting = true;
    calls.is_persons_prompt = isPersons && !pasted;
    await publish($);
    return next(pasted ? { ...e, text: prompt } : e);
  });

  on("turn.start", async ($, e, next) => {
    if ("agentId" in e && e.agentId) return next(e);
    turn = e.turnId;
    isInTurn = true;
    waiting = false;
    isSpoken = beginTurn(e.text);
    const memo = await memoOf($);
    // A release stays in the band until the person moves on.
    if (!memo.goal && screen.band.length > 0) show($, { band: [] });
    if (isListening(memo)) {
      await tell($, { kind: "turn_start" });
      follow($, await $.session.id());
    }
    return next(e);
  });

  on("turn.step", async function* (_$, e, next) {
    if (!e.agentId) waiting = false;
    return yield* next(e);
  });

  on("tool.call", async ($, e, next) => {
    let result = await next(e);
    const question = "command" in e && result.isError ? questionIn(result.text ?? "") : undefined;
    if (question && (await isAllowed($, question))) {
      // The call goes through every hook and permission rule again, and only our guard stands aside.
      calls.allowed = [...calls.allowed.slice(-MOST_FAILED_CALLS), e.tool_use_id];
      await publish($);
      result = await next(e);
    } else if (question) {
      result = { deny: question.refusal };
    }
    if (result.isError || result.deny) {
      // The journal's hook is not told which calls failed.
      calls.failed = [...calls.failed.slice(-MOST_FAILED_CALLS), e.tool_use_id];
    }
    // The call may have entered a worktree.
    if (!e.agentId) cwd = await $.session.cwd();
    await publish($);
    return result;
  });

  on("turn.complete", async ($, e, next) => {
    const result = await next(e);
    if (e.agentId) return result;
    unfollow();
    const ended = turn;
    const continuation = await endTurn($, e, isSpoken);
    if (turn !== ended) return result;
    isInTurn = false;
    if (continuation && !waiting) void submit($, continuation);
    // Esc may have taken the waiting prompt back, and then no turn follows.
    else if (!waiting || e.reason === "aborted") submitNextKept();
    return result;
  });

  on("ui.render", { component: "AbovePrompt" }, ($, e, next) => {
    // A survey may take the goal's place, but never that of an open microphone.
    const lines = [...voice.band, ...(e.props.hasSurvey ? [] : screen.band)];
    return lines.length > 0 ? draw.band($.ui.resolve(e), lines) : next(e);
  });
  on("ui.render", { component: "Pane", requestId: PANE }, ($, e) => draw.pane($.ui.resolve(e), screen.pane));
  on("ui.render", { component: "Spinner" }, (_$, e, next) =>
    next(screen.spinner ? { ...e, props: { ...e.props, suffix: `${e.props.suffix} ${screen.spinner}` } } : e),
  );
};
