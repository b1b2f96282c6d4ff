import type { Sourced } from '../batches.js';
import { digest } from '../digest.js';
import type { Report } from '../problem.js';
import type { EventRecord } from './record.js';

export type FileRecord = EventRecord & { file: string };

/**
 * One conversation's events, episode by episode, each closed at its end. The pipeline times an
 * episode's window by arrival, so a signal far down a long file would come too late if it were sent
 * in its place. Each signal is given the episode that it would have found there.
 */
export function* byEpisode(conversation: FileRecord[], report: Report): Generator<Sourced> {
  const records = withoutCopies(conversation, report);
  const episodeOf = placeAll(records);
  const episodes = new Map<string, FileRecord[]>();
  const unclosed = new Set<string>();
  const unplaced: FileRecord[] = [];
  for (const record of records) {
    const episode = episodeOf.get(record.head.id);
    if (episode === undefined) {
      unplaced.push(record);
      if (record.head.type !== 'close') continue;
      // It ends the episodes so far: what follows it for one of them is late.
      for (const id of unclosed) episodes.get(id)!.push(closing(record, id));
      unclosed.clear();
      continue;
    }
    if (!episodes.has(episode)) episodes.set(episode, []);
    episodes.get(episode)!.push(record);
    if (record.head.type === 'inference') unclosed.add(episode);
    if (record.head.type === 'close') unclosed.delete(episode);
  }
  for (const [id, members] of episodes) yield* finish(id, members, report);
  for (const { event, file, line } of unplaced) yield { event: event!, file, line };
}

function* finish(episode_id: string, members: FileRecord[], report: Report): Generator<Sourced> {
  const inferences = members.filter(({ head }) => head.type === 'inference');
  if (inferences.length > 0 && !inferences.some(({ event }) => event)) {
    // Sent alone they would be orphaned, and then pass for copies once the file is mended.
    const message = 'left out, because its inference was refused';
    for (const { event, file, line } of members) if (event && line) report({ file, line, message });
    return;
  }
  const needsClose = inferences.length > 0 && !members.some(({ head }) => head.type === 'close');
  const all = needsClose ? [...members, closing(members.at(-1)!, episode_id)] : members;
  for (const { event, file, line } of all) {
    if (event) yield { event: { ...event, episode_id }, file, line };
  }
}

function closing({ file, head: { conversation_id } }: FileRecord, episode_id: string): FileRecord {
  const event = {
    type: 'close',
    id: `close:${digest(episode_id)}`,
    conversation_id,
    episode_id,
  } as const;
  return { file, line: null, head: { ...event, refers_to: null }, event };
}

/** The first copy of an event wins, as it does in the pipeline. */
function withoutCopies(records: FileRecord[], report: Report): FileRecord[] {
  const firsts = new Map<string, FileRecord>();
  for (const record of records) {
    const { file, line, head, event } = record;
    const first = firsts.get(head.id);
    if (!first?.event) firsts.set(head.id, record);
    else if (event && first.head.type !== head.type) {
      report({ file, line, message: `id: is that of an earlier ${first.head.type}` });
    }
  }
  return [...firsts.values()];
}

/** The episode of each event that has one here, by the rules of docs/events.md. */
function placeAll(records: FileRecord[]): Map<string, string> {
  const episodeOf = new Map<string, string>();
  const begun = new Set<string>();
  const first = records.find(({ head }) => head.type === 'inference')?.head;
  let latest = first && (first.episode_id ?? first.id);
  for (const { type, id, episode_id, refers_to } of records.map(({ head }) => head)) {
    const implied = type === 'inference' ? id : type === 'close' || refers_to ? undefined : latest;
    const episode = episode_id ?? implied;
    if (episode === undefined) continue;
    episodeOf.set(id, episode);
    if (type === 'inference' && !begun.has(episode)) latest = episode;
    if (type === 'inference') begun.add(episode);
  }
  // A check names an edit, which names an inference, and either may come later.
  for (let placed = -1; placed < episodeOf.size;) {
    placed = episodeOf.size;
    for (const { id, refers_to } of records.map(({ head }) => head)) {
      const episode = refers_to === null ? undefined : episodeOf.get(refers_to);
      if (episode !== undefined && !episodeOf.has(id)) episodeOf.set(id, episode);
    }
  }
  return episodeOf;
}
