// What passes between the mod and `judgectl hook`. hook/protocol.rs is the other half.

export type Tone = "plain" | "dim" | "strong" | "good" | "bad" | "warn";
export type Line = readonly { text: string; tone: Tone }[];

/** Kept for each session on judgectl's behalf. The mod reads only whether to forward events. */
export type Memo = { running?: true; drafting?: true; [key: string]: unknown };
export type Watch = { review: boolean; guard: boolean };

export type Event =
  | { kind: "session" }
  | { kind: "end"; reason: string }
  | { kind: "command"; name: string; args: string }
  | { kind: "prompt" | "turn_start"; text: string }
  | { kind: "tool_call"; tool: string; input: unknown }
  | { kind: "tool_result"; tool: string; input: unknown; text: string; is_error: boolean }
  | { kind: "stop"; turn: string; answer: string; tasks: readonly unknown[] }
  | { kind: "turn_complete"; turn: string; reason: string; answer: string; waiting: boolean };

/** Each line that judgectl prints sets one of these. */
export type Effects = {
  memo?: Memo;
  watch?: Watch;
  band?: readonly Line[];
  pane?: readonly Line[];
  spinner?: string;
  log?: string;
  toast?: string;
  fill?: string;
  prompt?: string;
  answer?: { text: string; code: number };
  refusal?: { reason: string; ask: { text: string; stop: string; allow: string } | null };
};

/** A null removes its key. */
export function patched(memo: Memo, patch: Memo): Memo {
  return Object.fromEntries(Object.entries({ ...memo, ...patch }).filter(([, value]) => value !== null));
}

/** JSON that Rust accepts: output cut in the middle of an emoji leaves half a surrogate pair. */
export function encode(request: unknown): string {
  const whole = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
  return JSON.stringify(request, whole);
}
