// Generated from crates/cli/src/hosts/claude_code/protocol.rs by `UPDATE_EXPECT=1 cargo test --bin judgectl`.

export type Context = { version: string, calls: Calls, session: string, 
/**
 * The session's project. It does not follow the agent's `cd`.
 */
root: string, 
/**
 * Where the main agent's shell is.
 */
cwd: string, headless: boolean, columns: number, memo: Memo, watch: Watch, 
/**
 * Whether `judgectl-voice` runs for this host.
 */
voice: boolean, };

export type Memo = { goal?: Ticket | null, 
/**
 * Set if the goal ran when the memo was last written.
 */
running?: boolean | null, review?: Ticket | null, 
/**
 * The file in which the command hooks leave their [`Progress`].
 */
progress?: string | null, language?: string | null, 
/**
 * What `/judge-review` last said.
 */
reviewing?: boolean | null, 
/**
 * Set while a turn drafts a goal.
 */
drafting?: boolean | null, };

export type Ticket = { folder: string, head: string, };

export type Watch = { review: boolean, guard: boolean, };

export type Calls = { 
/**
 * Whether the person wrote the latest prompt, rather than a plugin or the host.
 */
is_persons_prompt: boolean, 
/**
 * The ids of the latest tool calls that failed.
 */
failed: Array<string>, 
/**
 * The ids of the latest tool calls that the person allowed in the guard's dialog.
 */
allowed: Array<string>, };

export type Request = { 
/**
 * The session's cost so far, in US dollars.
 */
meter?: number, event: ModEvent, version: string, calls: Calls, session: string, 
/**
 * The session's project. It does not follow the agent's `cd`.
 */
root: string, 
/**
 * Where the main agent's shell is.
 */
cwd: string, headless: boolean, columns: number, memo: Memo, watch: Watch, 
/**
 * Whether `judgectl-voice` runs for this host.
 */
voice: boolean, };

export type ModEvent = { "kind": "session_start" } | { "kind": "session_end", reason: string, } | { "kind": "command", name: string, args: string, } | { "kind": "turn_start" } | { "kind": "turn_complete", reason: string, waiting: boolean, draft?: string, 
/**
 * The host's message about the API error that ended the turn.
 */
failure?: string, 
/**
 * Whether a spoken request started the turn.
 */
spoken: boolean, } | { "kind": "voice_start", flags: Array<string>, is_in_turn: boolean, } | { "kind": "voice_diverted", diversion: Diversion, };

export type Reply = { memo: Memo, watch: Watch, progress?: Progress | null, pane?: Array<Line> | null, logs: Array<string>, toast?: string | null, 
/**
 * Put in the prompt box, for the person to send or not.
 */
fill?: string | null, 
/**
 * The next prompt for the agent.
 */
prompt?: string | null, 
/**
 * A command's answer, where it starts no turn.
 */
answer?: CommandAnswer | null, voice?: VoiceSwitch | null, };

export type Progress = { band: Array<Line>, spinner: string, };

export type CommandAnswer = { text: string, 
/**
 * A headless host exits with it.
 */
code: number, };

export type Question = { text: string, stop: string, allow: string, refusal: string, };

export type VoiceSwitch = { "to": "on", flags: Array<string>, } | { "to": "off" };

export type VoiceOrder = { "kind": "show", microphone: string, destination: string, words: string, } | { "kind": "log", text: string, } | { "kind": "submit", prompt: string, is_answer: boolean, } | { "kind": "propose", command: string, };

export type Diversion = "request_in_box" | "request_kept" | "proposal_in_log";

export type Line = Array<Span>;

export type Span = { text: string, tone: Tone, 
/**
 * Whether it is cut where the line is too wide, so that what follows keeps its place.
 */
yields: boolean, };

export type Tone = "plain" | "dim" | "strong" | "good" | "bad" | "warn";
