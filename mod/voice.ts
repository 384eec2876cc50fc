// Reads the orders that judgectl-voice prints and carries them out. That program holds the policy and the wording.

import type { EngineInterface } from "claude-code";
import type { Diversion, Line, VoiceOrder } from "./protocol";

type Child = ReturnType<EngineInterface["process"]["spawn"]>;
type Spoken = Extract<VoiceOrder, { kind: "submit" }>;

/** The host calls that speech may cause. They are passed in because only register.tsx may use `$`. */
export type Abilities = {
  log(text: string): void;
  redraw(): void;
  isInTurn(): boolean;
  /** Submits a prompt once the host is idle, and resolves to whether the host accepted it. */
  submit(text: string, isAnswer: boolean): Promise<boolean>;
  draft(): Promise<string>;
  fill(text: string): Promise<boolean>;
  divert(diversion: Diversion): Promise<unknown>;
};

const MAX_REQUESTS = 50;

export const voice = { isOn: false, band: [] as Line[] };
let running: Child | undefined;
/** The spoken prompts whose turns have not begun. */
let prompts: string[] = [];
/** The spoken requests that wait for a turn to end, because they were made during it or the host dropped them. */
const queue: { request: Spoken; host: Abilities }[] = [];
let proposal = "";

/** Carries out the orders of judgectl-voice, and resolves when that process has ended. */
export async function listen(child: Child, host: Abilities): Promise<void> {
  running = child;
  const failure = await read(child, host).catch(String);
  // The band is cleared only after the process ends, so it never hides a microphone that is still on.
  Object.assign(voice, { isOn: false, band: [] });
  host.redraw();
  if (failure && running === child) host.log(`Voice is off (音声オフ): ${failure.replace(/\s+/g, " ")}`);
}

export async function stopListening(): Promise<void> {
  const child = running;
  running = undefined;
  await child?.return({ code: null, signal: null });
}

/** Applies each order until the process ends. Returns its stderr, signal or exit code if it failed. */
async function read(child: Child, host: Abilities): Promise<string | undefined> {
  const unread = { stdout: "", stderr: "" };
  for await (const { stream, text } of child) {
    unread[stream] += text;
    unread.stderr = unread.stderr.slice(-1000);
    const lines = unread.stdout.split("\n");
    unread.stdout = lines.pop() ?? "";
    for (const line of lines) await applyOrder(JSON.parse(line) as VoiceOrder, host);
  }
  const { code, signal } = await child.result;
  return code === 0 ? undefined : unread.stderr.trim() || `${signal ?? code}`;
}

async function applyOrder(order: VoiceOrder, host: Abilities): Promise<void> {
  switch (order.kind) {
    case "log":
      return host.log(order.text);
    case "propose":
      return propose(order.command, host);
    case "submit":
      prompts = [...prompts.slice(-MAX_REQUESTS), order.prompt];
      // The host's own queue would start this request's turn before the previous turn's round is decided.
      if (host.isInTurn()) queue.push({ request: order, host });
      else void submit(order, host, queue.length);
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

/** Submits a spoken request. If the host drops it, it goes into the prompt box, or else into the queue at `place`. */
async function submit(request: Spoken, host: Abilities, place: number): Promise<void> {
  if (await host.submit(request.prompt, request.is_answer).catch(() => false)) return;
  const isInBox = await fillIfEmpty(request.prompt, host);
  if (!isInBox) queue.splice(place, 0, { request, host });
  await host.divert(isInBox ? "request_in_box" : "request_kept");
}

async function propose(command: string, host: Abilities): Promise<void> {
  if (await fillIfEmpty(command, host, proposal)) {
    proposal = command;
  } else {
    for (const line of command.split("\n")) host.log(line);
    await host.divert("proposal_in_log");
  }
}

let filling: Promise<unknown> = Promise.resolve();

/**
 * Puts text into the prompt box if that is empty or holds only `replaceable`, so speech never alters typed text.
 * Calls run one at a time, or two of them would both find the box empty.
 */
function fillIfEmpty(text: string, host: Abilities, replaceable = ""): Promise<boolean> {
  const fill = async (): Promise<boolean> => ["", replaceable].includes(await host.draft()) && host.fill(text);
  const filled = filling.then(fill).catch(() => false);
  filling = filled;
  return filled;
}

export function hasQueuedRequest(): boolean {
  return queue.length > 0;
}

export function submitNextQueued(): void {
  const next = queue.shift();
  if (next) void submit(next.request, next.host, 0);
}

/** Records that a turn begins with this prompt, and returns whether the prompt was spoken. */
export function beginTurn(prompt: string): boolean {
  const index = prompts.indexOf(prompt);
  if (index >= 0) prompts.splice(index, 1);
  return index >= 0;
}
