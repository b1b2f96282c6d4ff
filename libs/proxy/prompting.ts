import type { Policy } from '../config/config.js';
import { NOTHING, selectConventions, type Selection } from '../conventions/selection.js';
import { covers } from '../conventions/settings.js';
import type { Shelf } from '../conventions/shelf.js';
import { Recent } from '../memory/recent.js';
import { configuredOf } from '../scopes/names.js';
import { textOf } from '../serving/answer.js';
import { promptsOf, type Body } from '../serving/wire.js';
import type { Turn } from './conversations.js';
import { digest, episodeOfFirstChoice } from './ids.js';
import type { ProxyRequest } from './request.js';
import { wordsOf } from './user-words.js';

const REMEMBERED_EPISODES = 10_000;

/**
 * What precedes a file's text in the fill-in-the-middle prompts of the common code models. Ordinary
 * code has `<PRE>` and `[PREFIX]` too, so those count only where a template puts them.
 */
const FILE_START =
  /<\|?fim[_-]prefix\|?>|<｜fim▁begin｜>|^(?:<s>)?\s*(?:<PRE> ?|\[SUFFIX\][^]*\[PREFIX\])/;
/** A prompt that the client has put through a template of its own. */
const TEMPLATED = /^\s*(<[|｜]|<s>|<bos>|<start_of_turn>|\[INST\])/;
/** A comment above these lines would not be one, or would undo them. */
const PREAMBLE = /^(?:#!.*\r?\n)?(?:<\?php.*\r?\n)?/;

export interface Prompted {
  request: ProxyRequest;
  attributes: Selection['attributes'];
}

/** Adds a scope's conventions to its requests. The client's own messages are left as they are. */
export class Prompter {
  private readonly episodes = new Recent<Selection>(REMEMBERED_EPISODES);

  constructor(private readonly shelf: Pick<Shelf, 'of'>) {}

  /** Call it after the turn has been found, which goes by what the client sent. */
  add(request: ProxyRequest, policy: Policy, turn: Turn): Prompted {
    const { api, body, caller } = request;
    const { scope, path } = caller;
    const settings = policy.conventions;
    const untouched = { request, attributes: {} };
    if (!settings || scope === null || !covers(settings, scope)) return untouched;
    const isChat = api === 'chat/completions';
    const place = isChat ? inChat(body) : inCompletion(body);
    if (!place) return untouched;

    // An episode keeps the text that it began with, whatever is derived or retired meanwhile.
    const episode = caller.episode ?? episodeOfFirstChoice(turn.episode);
    const name = configuredOf(policy.name);
    const key = digest(name, scope, api, turn.conversation, episode);
    let selection = this.episodes.get(key);
    if (!selection) {
      const conventions = this.shelf.of(name, scope);
      const form = isChat ? 'chat' : 'completion';
      const occasion = { conversation_id: turn.conversation, form, path } as const;
      selection =
        conventions.length > 0
          ? selectConventions(conventions, { ...occasion, prompt: place.read() }, settings)
          : NOTHING;
      if (isChat || caller.episode) this.episodes.set(key, selection);
    }
    const { text, attributes } = selection;
    return { request: text ? { ...request, body: place.write(text) } : request, attributes };
  }
}

interface Place {
  /** The words that say which conventions are relevant. */
  read(): string;
  write(text: string): Body;
}

/**
 * After the system prompt or, with none, before the user's first words. A new system message would
 * displace a chat template's own, and some templates refuse one.
 */
function inChat(body: Body): Place | null {
  const messages = body.messages as Body[];
  const isSystem = ['system', 'developer'].includes(messages[0]!.role as string);
  const at = isSystem ? 0 : messages.findIndex(({ role }) => role === 'user');
  const content = messages[at]?.content;
  if (typeof content !== 'string' && !Array.isArray(content)) return null;
  return {
    // Only what all of a turn's calls share, so that any gateway comes to the same choice.
    read() {
      const last = messages.findLastIndex(
        (message) => message.role === 'user' && wordsOf(textOf(message.content)) !== '',
      );
      const own = messages.slice(0, last + 1).filter(({ role }) => role === 'user');
      return own.map((message) => textOf(message.content)).join('\n');
    },
    write(text) {
      const added = isSystem ? `\n\n${text.trimEnd()}` : `${text}\n`;
      const inOrder = <T>(own: T[], other: T): T[] =>
        isSystem ? [...own, other] : [other, ...own];
      const longer =
        typeof content === 'string'
          ? inOrder([content], added).join('')
          : inOrder<unknown>(content, { type: 'text', text: added });
      return { ...body, messages: messages.with(at, { ...messages[at], content: longer }) };
    },
  };
}

/** At the top of the file. An echo would hand the text back as part of the answer. */
function inCompletion(body: Body): Place | null {
  const [prompt, ...others] = promptsOf(body);
  if (typeof prompt !== 'string' || others.length > 0 || body.echo) return null;
  const marker = FILE_START.exec(prompt);
  if (!marker && TEMPLATED.test(prompt)) return null;
  const start = marker ? marker.index + marker[0].length : 0;
  const at = start + PREAMBLE.exec(prompt.slice(start))![0].length;
  return {
    read: () => prompt,
    write: (text) => ({ ...body, prompt: prompt.slice(0, at) + text + prompt.slice(at) }),
  };
}
