import { isObject } from '../../events/conform.js';
import { digest } from '../digest.js';
import { FileHistory } from '../turns/file-history.js';
import { resolvePath } from '../turns/paths.js';
import { answered, newTurn, nextTurn, type Call, type Reply, type Turn } from '../turns/turn.js';
import type { CallItem, Item, PatchEnd, SessionMeta } from './lines.js';
import { changesIn, classifyOutput, patchIn } from './tools.js';
import { folderIn, typedWords } from './user-messages.js';

/** Calls that the model's server runs itself, and so have no output line. */
const HOSTED = ['web_search_call', 'image_generation_call'];

/** Folds one rollout's items into turns. */
export class Thread {
  /** The turns that have a reply. */
  readonly turns: Turn[] = [];

  private readonly files = new FileHistory();
  private readonly calls = new Map<string, Call>();
  private turn = newTurn();
  /** The model's items are one reply until a tool or the user answers them. */
  private reply: Reply | undefined;
  private at: number | undefined;
  private session: SessionMeta | undefined;
  /** The session that the thread began in. A fork repeats that one's header after its own. */
  private origin: string | undefined;
  private lastReplyId = '';
  private prompt = '';
  private model = 'unknown';
  private cwd: string | undefined;

  add(item: Item | undefined, at: number | undefined): void {
    this.at = at ?? this.at;
    if (!item) return;
    switch (item.type) {
      case 'session_meta':
        this.session ??= item;
        this.cwd ??= item.cwd;
        if (this.turns.length === 0) this.origin = item.id;
        break;
      case 'turn_context':
        this.model = item.model ?? this.model;
        this.cwd = item.cwd ?? this.cwd;
        break;
      case 'user_message':
        this.addMessage([item.message]);
        break;
      case 'message':
        if (item.role === 'user') this.addMessage(item.content);
        if (item.role === 'assistant') this.replyWith(item).texts.push(...item.content);
        break;
      case 'reasoning':
        this.replyWith(item);
        break;
      case 'function_call_output':
      case 'custom_tool_call_output':
      case 'tool_search_output':
        this.addOutput(item.call_id, item.output.join('\n'));
        break;
      case 'patch_apply_end':
      case 'FileChange':
        this.addPatchEnd(item);
        break;
      case 'turn_aborted':
        this.turn.interrupted ||= item.reason === 'interrupted';
        break;
      default:
        this.addCall(item);
    }
  }

  /** A message may come twice, as an item and as an event. The second begins a turn in place of an empty one. */
  private addMessage(texts: string[]): void {
    this.cwd ??= folderIn(texts);
    const words = typedWords(texts);
    if (words === '') return;
    this.prompt = words;
    this.reply = undefined;
    this.turn = this.isSubagent
      ? newTurn(answered(this.turn), words)
      : nextTurn(this.turn, this.at, words);
  }

  /** Replies have no ids, and a fork's copies have new times. So each is named by what led to it. */
  private replyWith(first: Item): Reply {
    if (this.reply) return this.reply;
    const { turn, at, model, session } = this;
    const id = `codex:${digest(this.origin, this.lastReplyId, this.prompt, first)}`;
    if (turn.replies.length === 0) this.turns.push(turn);
    turn.conversationId = this.origin ?? this.turns[0]!.conversationId ?? id;
    const attributes = {
      importer: 'codex',
      session_id: session?.id,
      subagent: this.isSubagent ? session?.id : undefined,
      cwd: this.cwd,
      git_branch: session?.git?.branch,
      client_version: session?.cli_version,
    } as const;
    this.reply = { id, at, model, texts: [], attributes, turn };
    this.lastReplyId = id;
    turn.replies.push(this.reply);
    return this.reply;
  }

  private addCall(item: CallItem): void {
    const name = item.name ?? item.type.replace(/_call$/, '');
    const input = item.arguments ?? item.input ?? item.action;
    const call = this.startCall(this.replyWith(item), item.call_id, name, input);
    if (!HOSTED.includes(item.type)) return;
    call.result = { at: this.at, status: item.status === 'failed' ? 'failed' : 'ok', text: '' };
  }

  private startCall(reply: Reply, callId: string | undefined, name: string, input: unknown): Call {
    // Not the call's own id, which some servers repeat in every reply.
    const id = `${reply.id}:call:${reply.turn.calls.length + 1}`;
    const call = { id, at: this.at, name, input, reply };
    reply.turn.calls.push(call);
    if (callId) this.calls.set(callId, call);
    return call;
  }

  private addOutput(callId: string | undefined, output: string): void {
    this.reply = undefined;
    const call = this.calls.get(callId ?? '');
    if (!call || call.result) return;
    call.result = { at: this.at, ...classifyOutput(output) };
    if (call.result.status === 'declined') call.reply.turn.interrupted = true;
    const patch = call.result.status === 'ok' && !call.edits && patchIn(call.name, call.input);
    if (!patch) return;
    const from = patch.folders.reduce((cwd, folder) => resolvePath(folder, cwd), this.cwd);
    for (const [path, change] of patch.files) {
      this.files.edited(call, from ? resolvePath(path, from) : path, change, this.cwd);
    }
  }

  /** A patch applied from within a script has this line, but no call of its own. */
  private addPatchEnd(item: PatchEnd): void {
    const reply = this.turn.replies.at(-1);
    if (!reply || !(item.success ?? item.status === 'completed')) return;
    const callId = item.call_id ?? item.id;
    const call = this.calls.get(callId ?? '') ?? this.startCall(reply, callId, 'apply_patch', {});
    if (call.edits) return;
    call.result ??= { at: this.at, status: 'ok', text: '' };
    for (const [path, change] of changesIn(item)) this.files.edited(call, path, change, this.cwd);
  }

  private get isSubagent(): boolean {
    return isObject(this.session?.source) && 'subagent' in this.session.source;
  }
}
