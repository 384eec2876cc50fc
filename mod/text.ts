// Pure functions that parse and format text. None of them calls the host.

import type { Memo, Question } from "./protocol";

// An environment variable that is too long would keep every process of the session from starting.
const MAX_MENTIONS = 50;
const MAX_MENTION_LENGTH = 500;

/** Encodes JSON that Rust accepts, by replacing the lone surrogates that cutting an emoji in half leaves. */
export function encode(data: unknown): string {
  const toWellFormed = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
  return JSON.stringify(data, toWellFormed);
}

export function isEmpty(memo: Memo): boolean {
  return Object.values(memo).every((value) => value === null);
}

export function describeFailure(error: unknown): string {
  const cause = error instanceof Error ? error.message : String(error);
  const advice = /outside policy/.test(cause)
    ? "Your organisation's policy forbids this. Ask its administrator."
    : "Run `judgectl doctor`.";
  return `The goal is NOT verified (未検証): judgectl failed: ${cause}. ${advice}`;
}

/**
 * Returns the arguments that hand a prompt to a skill.
 *
 * The host shows the agent the arguments verbatim. It also expands a second, altered copy into the skill's text,
 * unless that text has a placeholder. So the skills have one for the first word alone, and this label fills it.
 * A command that also works alone writes it as `$0`: with a named one, the first Enter would only complete the name.
 */
export function skillArguments(prompt: string): string {
  return `Task:\n${prompt}`;
}

/** Returns the `@file` mentions that the host would recognise in a prompt, separated by spaces. */
export function fileMentions(prompt: string): string {
  const mentions = new Set(prompt.match(/(?<=^|[\s。、？！])@(?:"[^"\n]+"|\S+\b)/g));
  return [...mentions]
    .filter((mention) => mention.length <= MAX_MENTION_LENGTH)
    .slice(0, MAX_MENTIONS)
    .join(" ");
}

/** Removes the tags that newer versions of Claude Code put around pasted text. */
export function stripPasteTags(text: string): string {
  return text.replace(/\n*<pasted_content id="(\w+)">\n([\s\S]*?)\n<\/pasted_content id="\1">\n?/g, "$2");
}

/** Parses a /judge command from a prompt. The host treats a pasted command of several lines as a plain prompt. */
export function pastedCommand(text: string): { name: string; args: string } | undefined {
  const [, name, args] =
    /^\s*[/／](?:judgectl:)?(judge(?:-amend|-draft|-resume|-waive|-accept)?)\s([\s\S]*)$/.exec(stripPasteTags(text)) ??
    [];
  return name && args ? { name, args } : undefined;
}

/** Parses the guard's question from a denied call's result. The guard includes one if there is a person to ask. */
export function questionIn(result: string): Question | undefined {
  // The host words the error of a file tool differently from that of a shell command.
  const json = /^(?:<tool_use_error>|PreToolUse:\S+ hook error: )?judgectl asks (\{.*\})/.exec(result)?.[1];
  return json ? (JSON.parse(json) as Question) : undefined;
}
