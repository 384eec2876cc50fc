// Reads judgectl-voice, and carries out its orders. The policy and the wording are there.

import type { EngineInterface } from "claude-code";
import type { Diversion, Line, VoiceOrder } from "./protocol";

type Child = ReturnType<EngineInterface["process"]["spawn"]>;
type Spoken = Extract<VoiceOrder, { kind: "submit" }>;

/** All that speech can do in a session. The host lets `$` into no other file than the one that registers. */
export type Abilities = {
  log(text: string): void;
  redraw(): void;
  isInTurn(): boolean;
  /** Resolves once the host is idle, to whether it took the prompt. */
  submit(text: string, isAnswer: boolean): Promise<boolean>;
  draft(): Promise<string>;
  fill(text: string): Promise<boolean>;
  divert(diversion: Diversion): Promise<unknown>;
};

const MOST_REQUESTS = 50;

export const voice = { isOn: false, band: [] as Line[] };
let running: Child | undefined;
/** The spoken prompts whose turns have not begun. */
let prompts: string[] = [];
/** The requests that wait for a turn's end: those made during it, and those that the host dropped. */
const kept: { request: Spoken; host: Abilities }[] = [];
let proposal = "";

/** Resolves when the process has ended. */
export async function listen(child: Child, host: Abilities): Promise<void> {
  running = child;
  const failure = await read(child, host).catch(String);
  // Only now, so that the band never says less than is true.
  Object.assign(voice, { isOn: false, band: [] });
  host.redraw();
  if (failure && running === child) host.log(`Voice is off (音声オフ): ${failure.replace(/\s+/g, " ")}`);
}

export async function stopListening(): Promise<void> {
  const child = running;
  running = undefined;
  await child?.return({ code: null, signal: null });
}

/** Returns what is known of a failure that the process did not explain itself. */
async function read(child: Child, host: Abilities): Promise<string | undefined> {
  const unread = { stdout: "", stderr: "" };
  for await (const { stream, text } of child) {
    unread[stream] += text;
    unread.stderr = unread.stderr.slice(-1000);
    const lines = unread.stdout.split("\n");
    unread.stdout = lines.pop() ?? "";
    for (const line of lines) await obey(JSON.parse(line) as VoiceOrder, host);
  }
  const { code, signal } = await child.result;
  return code === 0 ? undefined : unread.stderr.trim() || `${signal ?? code}`;
}

async function obey(order: VoiceOrder, host: Abilities): Promise<void> {
  switch (order.kind) {
    case "log":
      return host.log(order.text);
    case "propose":
      return propose(order.command, host);
    case "submit":
      prompts = [...prompts.slice(-MOST_REQUESTS), order.prompt];
      // The host would queue it too, but would begin its turn before the last one's round is decided.
      if (host.isInTurn()) kept.push({ request: order, host });
      else void submit(order, host, kept.length);
      return;
    case "show": {
      const microphone: Line = [
        { text: order.microphone, tone: "bad", yields: false },
        { text: ` · ${order.destination}`, tone: "plain", yields: false },
      ];
      voice.band = order.words ? [microphone, [{ text: order.words, tone: "dim", yields: false }]] : [microphone];
      return host.redraw();
    }
  }
}

/** `place` is where it belongs among the kept requests, should it have to wait. */
async function submit(request: Spoken, host: Abilities, place: number): Promise<void> {
  if (await host.submit(request.prompt, request.is_answer).catch(() => false)) return;
  const isInBox = await fillIfFree(request.prompt, host);
  if (!isInBox) kept.splice(place, 0, { request, host });
  await host.divert(isInBox ? "request_in_box" : "request_kept");
}

async function propose(command: string, host: Abilities): Promise<void> {
  if (await fillIfFree(command, host, proposal)) {
    proposal = command;
  } else {
    for (const line of command.split("\n")) host.log(line);
    await host.divert("proposal_in_log");
  }
}

let filling: Promise<unknown> = Promise.resolve();

/** Speech never replaces or joins what is in the box. One fill at a time, or two would both find it empty. */
function fillIfFree(text: string, host: Abilities, replaceable = ""): Promise<boolean> {
  const fill = async (): Promise<boolean> => ["", replaceable].includes(await host.draft()) && host.fill(text);
  const filled = filling.then(fill).catch(() => false);
  filling = filled;
  return filled;
}

export function hasKept(): boolean {
  return kept.length > 0;
}

export function submitNextKept(): void {
  const next = kept.shift();
  if (next) void submit(next.request, next.host, 0);
}

/** Takes note that a turn begins with this prompt, and returns whether it was asked for aloud. */
export function beginTurn(prompt: string): boolean {
  const index = prompts.indexOf(prompt);
  if (index >= 0) prompts.splice(index, 1);
  return index >= 0;
}
