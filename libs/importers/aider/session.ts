import { digest } from '../digest.js';
import { FileHistory } from '../turns/file-history.js';
import { answered, newTurn, nextTurn, type Call, type Reply, type Turn } from '../turns/turn.js';
import { Commits } from './commits.js';
import { stepsInReply } from './edit-formats.js';
import type { Entry } from './entries.js';

/** Commands whose argument is a message to the model. */
const CHAT_COMMAND = /^\/(?:ask|code|architect|context)\s+(\S[^]*)/;
const FORGETTING = /^\/(clear|reset)\b/;
/** Commands, shell escapes, and what aider enters in the user's name. */
const NO_WORDS = /^([/!]|<blank>$|# Fix any errors below|I ran this command:)/;

const NOTICES = {
  version: /^Aider v(\S{1,64})/,
  // In architect mode the editor's model is announced too, but the turn is the architect's.
  model: /^(?:Main model|Models?): (\S{1,200})(?: with (?!editor-)|$)/,
  applied: /^Applied edit to (.+)/,
  skipped: /^Skipping edits to (.+)/,
  malformed: /^(The LLM did not conform to the edit format|Malformed response #)/,
  shell: /^Run shell commands?\?.* (\w)$/,
  commit: /^Commit ([0-9a-f]{7,40})\b/,
  undo: /^(?:Removed: |Commit `)([0-9a-f]{7,40})\b/,
  interrupt: /^(\^C) again to exit/,
};

/** Folds the entries of one start of aider into turns. */
export class Session {
  /** The turns that have a reply. */
  readonly turns: Turn[] = [];

  private readonly files = new FileHistory();
  private readonly commits = new Commits();
  private turn = newTurn();
  private id: string | undefined;
  /** The first line of each kind. With the start's time, they name the conversation. */
  private readonly opening: { user?: string; notice?: string } = {};
  private model: string;
  private version: string | undefined;
  private interrupting = false;

  /** Entries have no time of their own: each is given a millisecond more than the last. */
  private at: number | undefined;

  constructor(
    private readonly startedAt: number | undefined,
    private readonly folder: string,
    /** Those that may still be running. They write into the same file, under this one's heading. */
    private readonly earlier: readonly Session[],
  ) {
    this.at = startedAt;
    this.model = earlier.at(-1)?.model ?? 'unknown';
  }

  add({ type, text }: Exclude<Entry, { type: 'start' }>): void {
    if (type !== 'reply') this.opening[type] ??= text.split('\n', 1)[0];
    if (type === 'notice') {
      this.addNotice(text);
      return;
    }
    if (this.at !== undefined) this.at++;
    this.commits.replyEnded();
    if (type === 'user') this.addMessage(text);
    else this.addReply(text);
    this.interrupting = false;
  }

  private addMessage(text: string): void {
    const words = CHAT_COMMAND.exec(text)?.[1] ?? (NO_WORDS.test(text) ? undefined : text);
    this.turn = FORGETTING.test(text) ? newTurn() : nextTurn(this.turn, this.at, words);
  }

  private addReply(text: string): void {
    const { turn, at, model } = this;
    // Ahead of any banner, in a history whose start was cut away, this may be the rest of a notice.
    if (this.startedAt === undefined && this.opening.user === undefined) return;
    this.id ??= `aider:${digest(this.startedAt, this.opening.notice, this.opening.user)}`;
    if (turn.replies.length === 0) this.turns.push(turn);
    turn.conversationId = this.id;
    // What had come of an interrupted reply is written after the notice.
    turn.interrupted ||= this.interrupting;
    const id = `${this.id}:${this.turns.length}:${turn.replies.length + 1}`;
    const attributes = { importer: 'aider', client_version: this.version } as const;
    turn.replies.push({ id, at, model, texts: [text], attributes, turn });
  }

  private addNotice(text: string): void {
    const found = (name: keyof typeof NOTICES): string | undefined => NOTICES[name].exec(text)?.[1];
    this.version = found('version') ?? this.version;
    this.model = found('model') ?? this.model;
    this.interrupting ||= found('interrupt') !== undefined;
    const undo = found('undo');
    if (undo) for (const { commits } of [this, ...this.earlier]) commits.undone(undo, this.at);

    const reply = answered(this.turn)?.replies.at(-1);
    if (!reply) return;
    const [applied, skipped, shell] = [found('applied'), found('skipped'), found('shell')];
    const commit = found('commit');
    if (applied) this.addEdit(reply, applied);
    if (skipped) this.addCall(reply, 'edit', { path: skipped }, 'declined');
    if (shell) this.addCall(reply, 'shell', {}, 'ya'.includes(shell) ? 'ok' : 'declined');
    if (found('malformed')) this.addCall(reply, 'edit', {}, 'invalid', text);
    if (commit) this.commits.committed(commit, reply.turn, this.at);
  }

  private addEdit(reply: Reply, path: string): void {
    const steps = stepsInReply(reply.texts[0]!, path);
    const call = this.addCall(reply, 'edit', { path }, 'ok');
    this.commits.edited(this.files.edited(call, path, { steps }, this.folder), steps);
  }

  private addCall(
    reply: Reply,
    name: string,
    input: object,
    status: NonNullable<Call['result']>['status'],
    text = '',
  ): Call {
    const { at, turn } = reply;
    const id = `${reply.id}:call:${turn.calls.length + 1}`;
    const call = { id, at, name, input, reply, result: { at, status, text } };
    turn.calls.push(call);
    return call;
  }
}
