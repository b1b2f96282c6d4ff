import type { ToolCall } from '../../records/types.js';
import type { Survival } from '../../survival/survival.js';
import type { Step } from './steps.js';

// What every transcript format is read into. A time is undefined where the format has none.

const TRANSCRIPTS = ['claude-code', 'codex', 'aider'] as const;

/** Whether the attribute `importer` names one of them. */
export const isTranscript = (importer: string): boolean =>
  TRANSCRIPTS.some((name) => name === importer);

/** One model call, gathered from all its lines. */
export interface Reply {
  id: string;
  at: number | undefined;
  model: string;
  texts: string[];
  stopReason?: string;
  attributes: { importer: (typeof TRANSCRIPTS)[number] } & Record<string, string | undefined>;
  turn: Turn;
}

export interface Call {
  id: string;
  at: number | undefined;
  name: string;
  input: unknown;
  reply: Reply;
  result?: { at: number | undefined; status: ToolCall['status']; text: string };
  /** The files that it changed, once it is applied. */
  edits?: { id: string; path: string }[];
}

/** What a transcript records of a change to a file. Null is an absent file; undefined is not recorded. */
export interface FileChange {
  before?: string | null;
  after?: string | null;
  /** What leads from one to the other. */
  steps?: Step[];
}

/** All of one turn's edits to one file, as a single change. */
export interface EditedFile extends FileChange {
  /** Absolute if the transcript tells, in the terms of the machine that wrote it. */
  path: string;
  cwd: string | undefined;
  /** That of the first edit, which stays the same when a transcript grows. */
  editId: string;
  at: number | undefined;
  /** The latest sight of the whole file in a later turn. */
  later?: { at: number | undefined; text: string | null };
  /** For an assistant that commits its edits: the commits, and what the user left of them. */
  committed?: { hashes: string[]; at: number | undefined; kept: Survival };
}

/** What the assistant did between two user messages. With no reply, it is no episode. */
export interface Turn {
  /** The nearest earlier turn with a reply, on this branch. */
  previous?: Turn;
  /** The message that began it. A command has none. */
  prompt?: string;
  /** Set by the first reply. */
  conversationId?: string;
  replies: Reply[];
  calls: Call[];
  files: Map<string, EditedFile>;
  interrupted: boolean;
  followUp?: { at: number | undefined; text: string };
  /** Its commits that the user took back. */
  undos: { at: number | undefined; hash: string }[];
  /** The turn that the user began by declining a call with words. */
  continuedIn?: Turn;
}

export function newTurn(previous?: Turn, prompt?: string): Turn {
  return {
    previous,
    prompt,
    replies: [],
    calls: [],
    files: new Map(),
    interrupted: false,
    undos: [],
  };
}

/** The turn that a message typed at this point answers. */
export function answered(turn: Turn): Turn | undefined {
  return turn.replies.length > 0 ? turn : turn.previous;
}

/** The turn that the user begins. Their words, if they typed any, follow up the one before. */
export function nextTurn(turn: Turn, at: number | undefined, words?: string): Turn {
  const previous = answered(turn);
  if (previous && words) previous.followUp ??= { at, text: words };
  return newTurn(previous, words);
}
